import grimp


def test_every_module_is_imported_by_another():
    """One that is not holds a feature that no user can reach."""
    graph = grimp.build_graph("ctxlab", "ctxlab_widgets", cache_dir=None)
    files = (module for module in graph.modules if not graph.find_children(module))
    assert [each for each in files if not graph.find_modules_that_directly_import(each)] == [
        "ctxlab.__main__"
    ]
