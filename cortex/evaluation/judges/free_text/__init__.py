"""A judge for captions in free English: what each says happened, and to what.

A text passes through these modules in order:

    sentences   cuts it into sentences, and takes off Markdown
    phrases     gives each phrase a role, from `vocabulary` and `things`
    sameness    takes out what says that something did not change
    clauses     cuts the rest into clauses, and finds their subjects
    events      reads each clause into claims, with the colors from `details` and `places`
    reading     joins the claims of all sentences
    judge       sets a caption's claims against those of its references
"""
