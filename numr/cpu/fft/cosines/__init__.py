"""The cosine and sine transforms, as steps before and after a Fourier transform."""
