"""Find recordings, and read them and the files that go with them."""
