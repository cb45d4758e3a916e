"""Documents sent to customers, and their payments."""
