"""The communicators. They share all but a link, for what the hosts must agree on, and a carrier of bytes."""
