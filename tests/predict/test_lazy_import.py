"""`import treewright` loads what fitting and predicting need, and the rest on first use."""

import subprocess
import sys

import pytest

import treewright as tw

# Whichever module comes first must not depend on the order in which others were imported.
EACH_NAME_FIRST = """
import sys
import treewright as tw

tw.DecisionTreeClassifier().fit([[0], [1]], [0, 1]).predict([[1]])
late = {"display", "export", "verify", "model_file", "sklearn_trees"}
assert not late & set(vars(tw)), late & set(vars(tw))
assert not {"jinja2", "matplotlib"} & set(sys.modules)
assert set(tw.__all__) <= set(dir(tw))

loaded, names = set(sys.modules), set(vars(tw))
for name in {module: name for name, module in tw._MODULE_OF.items()}.values():
    assert getattr(tw, name).__name__.endswith(name)
    for module in set(sys.modules) - loaded:
        if module.startswith("treewright."):
            del sys.modules[module]
    for added in set(vars(tw)) - names:
        delattr(tw, added)
"""


def test_the_rest_is_imported_on_first_use_in_any_order():
    subprocess.run([sys.executable, "-c", EACH_NAME_FIRST], check=True)


def test_every_public_name_is_there():
    assert [getattr(tw, name).__name__ for name in tw.__all__] == tw.__all__


@pytest.mark.parametrize("name", ["export_java", "__main__", "display.text", ""])
def test_other_names_are_absent(name):
    with pytest.raises(AttributeError, match="has no attribute"):
        tw.__getattr__(name)
