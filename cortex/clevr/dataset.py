from cortex.clevr.graph import PairGraph
from cortex.data.dataset import Dataset, Pair


def graph_of(dataset: Dataset, pair: Pair) -> PairGraph | None:
    return dataset.graph(pair)
