"""One trial, from the call (`calling`) and the state that it should leave (`expected`) to the verdict (`run`)."""
