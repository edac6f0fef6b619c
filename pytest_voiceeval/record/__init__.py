"""What happened on a call (`model`), what was made of it (`result`), and how both are kept (`store`)."""
