"""Write results, tables and reports, into folders that stay consistent."""
