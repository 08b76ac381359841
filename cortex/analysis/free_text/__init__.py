"""A judge for captions in free English: what each says happened, and to what."""
