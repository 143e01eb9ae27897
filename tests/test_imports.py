"""The package has no import cycle, even by imports inside functions or for types alone."""

from graphlib import TopologicalSorter

import grimp


def test_its_modules_can_be_put_in_an_order():
    graph = grimp.build_graph("biasflow", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 200
