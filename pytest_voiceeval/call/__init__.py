"""One call.

A `Line` carries 20 ms frames both ways and stamps all that happens on one timeline. A clock ticks it. Each party holds
a `Phone`, which deals in audio; `Talk` puts a voice and ears on a phone, and `converse` puts a `Brain` behind those.
`place` runs the two parties until the call ends.
"""
