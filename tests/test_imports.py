"""No files import each other in a circle, not even for types or inside functions."""

from graphlib import CycleError, TopologicalSorter

import grimp


def circle(package):
    """Return the modules of one circle of imports; none if there is no circle."""
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {x: graph.find_modules_directly_imported_by(x) for x in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_no_files_import_each_other_in_a_circle():
    found = circle("aita_obs")
    assert not found, " imports ".join(found)


def test_a_circle_hidden_in_a_function_and_an_annotation_is_found(
    tmp_path, monkeypatch
):
    files = {
        "__init__": "",
        "a": "def f():\n    from circling import b",
        "b": "if TYPE_CHECKING:\n    import circling.a",
    }
    (tmp_path / "circling").mkdir()
    for name, text in files.items():
        (tmp_path / "circling" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert set(circle("circling")) == {"circling.a", "circling.b"}
