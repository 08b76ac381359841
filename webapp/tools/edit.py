"""Edit sentences: the systems read the visitor's sentences in place of RTE's, wherever that pair is shown."""

from __future__ import annotations

from cortex.data.inputs import checked_sentences
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.probes.one_pair import with_true_sentences
from cortex.export.html.viewer import table_sentences
from cortex.rte.splitting import split_text
from webapp.frame.request import PageRequest
from webapp.framework.state import InLink
from webapp.pages.compare.on_screen import EDITED, compare, edits_of, keeping, key_of, on_screen
from webapp.pages.compare.state import NO_CHOICE, Kept, Maps, Texts
from webapp.tools.tool import Panel, Tool, rerun, text_readers

TRUE = "the true sentences"


class TrueSentences(InLink, frozen=True):
    diagnosis: bool = False  # they are run, beside any edits


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    plain = compare(request, *on_screen(request))
    systems, pair, truth = text_readers(request, plain), plain.inputs, plain.truth
    usual, edits = _usual_sentences(request, plain), edits_of(request, pair)
    panel = Panel({"texts": edits or usual, "key": key_of(pair), "readers": systems, "edited": None, "diagnosis": None})
    panel.values["table_differs"] = table_sentences(pair) not in (None, usual)
    if edits:
        panel.values["edited"] = rerun(request, plain, systems, compared.inputs, EDITED, truth)
    if request.state[TrueSentences].diagnosis and truth and truth.scene:
        run = rerun(request, plain, systems, with_true_sentences(pair, truth.scene), TRUE, truth)
        panel.values["diagnosis"] = run
        panel.shown = run.compared
    return panel


def edit_sentences(
    request: PageRequest, before: str, after: str, base_before: str | None = None, base_after: str | None = None
) -> None:
    """The bases are what the fields held before the typing. Sentences that another tab added since are kept."""
    typed, bases = _texts(before, after), _texts(base_before or "", base_after or "")
    kept = edits_of(request, on_screen(request)[0])
    if kept and base_before is not None:
        for side, lines in typed.items():
            if added := [line for line in kept[side] if line not in bases[side] and line not in lines]:
                lines += added
                request.reply.message = "The sentences were also edited elsewhere, so both edits are kept."
    _put(request, typed)


def use_table_sentences(request: PageRequest) -> None:
    texts = table_sentences(on_screen(request)[0])
    if texts is None:
        raise CortexError("The dataset has no sentences for this pair.")
    _put(request, {"before": texts["before"], "after": texts["after"]})


def reset_sentences(request: PageRequest, before: str | None = None, after: str | None = None) -> None:
    """The arguments are what the fields hold, which may not have been run yet."""
    pair, truth = on_screen(request)
    erased = edits_of(request, pair) if before is None or after is None else _texts(before, after)
    request.change(NO_CHOICE, edits=keeping(request.state[Kept].edits, pair, None), diagnosis=False)
    if erased and erased != _usual_sentences(request, compare(request, pair, truth)):
        request.offer_undo("Reset the sentences.", restore_edits, key=key_of(pair), texts=erased)


def restore_edits(request: PageRequest, key: str, texts: Texts) -> None:
    checked_sentences(texts)
    request.change(edits=request.state[Kept].edits | {key: texts})


def _put(request: PageRequest, texts: Texts) -> None:
    """Also selects the first new sentence, so that its maps show."""
    checked_sentences(texts)
    pair, truth = on_screen(request)
    usual, old = _usual_sentences(request, compare(request, pair, truth)), edits_of(request, pair)
    new = [f"{side}:{n}" for side, lines in texts.items() for n, text in enumerate(lines) if text not in usual[side]]
    edits = keeping(request.state[Kept].edits, pair, texts)
    request.change(edits=edits, diagnosis=False, word="", sentence=new[0] if new else "")
    if old and any(line not in usual[side] + texts[side] for side, lines in old.items() for line in lines):
        request.offer_undo("Replaced your edited sentences.", restore_edits, key=key_of(pair), texts=old)


def _usual_sentences(request: PageRequest, plain: ComparedPair) -> Texts:
    """Those on show. There are none where no system could describe the images."""
    focus, readers = request.state[Maps].focus, plain.with_sentences
    reader = focus if focus in readers else next(iter(readers), None)
    sentences = (plain.answers[reader].explanation.sentences if reader else None) or {}
    return {"before": list(sentences.get("before", [])), "after": list(sentences.get("after", []))}


def _texts(before: str, after: str) -> Texts:
    return {"before": _lines(before), "after": _lines(after)}


def _lines(text: str) -> list[str]:
    return [sentence for line in text.splitlines() for sentence in split_text(line)]


TOOL = Tool(
    name="edit",
    title="Edit sentences",
    in_sight=True,
    state=[TrueSentences],
    commands=[edit_sentences, use_table_sentences, reset_sentences, restore_edits],
    on_another_pair=lambda request: request.change(diagnosis=False),
    answers=answers,
)
