"""The socket, who is calling, and the route from a request to its handler."""
