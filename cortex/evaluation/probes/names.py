"""The probes that there are. This is light enough for `--help`."""

from cortex.evaluation.probes.distractors import DISTRACTORS

RERUNS = ("text", "detector", *DISTRACTORS)
MAPS, CAUSES = "maps", "causes"
ON_REQUEST = (*RERUNS, MAPS)  # the causes of errors are always looked for
PROBES = (*ON_REQUEST, CAUSES)
