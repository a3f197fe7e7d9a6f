"""The one object that a front end talks to, and what it keeps."""
