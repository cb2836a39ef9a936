"""Following imports, in several languages."""

import pytest

from goalkeeper.runner.drift.imports import Imports

TREE = """src/shop/__init__.py src/shop/cart.py src/shop/tax.py src/blog/tax.py web/cart/index.ts web/util.ts
pkg/pay/pay.go pkg/pay/pay_test.go crate/src/parser.rs java/com/acme/Order.java bin/tool.sh""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("tests/t.py", "import os\nfrom shop import (\n  cart,\n)", "src/shop/__init__.py src/shop/cart.py"),
        ("src/shop/cart.py", "from .tax import rate", "src/shop/tax.py"),
        ("web/a.ts", "import {\n a } from './cart'\nconst u = require('./util.js')", "web/cart/index.ts web/util.ts"),
        ("cmd/main.go", 'import (\n\t"fmt"\n\t"example.com/x/pkg/pay"\n)', "pkg/pay/pay.go"),
        ("pkg/pay/pay_test.go", "package pay", "pkg/pay/pay.go"),
        ("crate/tests/a.rs", "use mycrate::parser::Token;", "crate/src/parser.rs"),
        ("test/OrderTest.java", "import com.acme.Order;", "java/com/acme/Order.java"),
        ("tests/t.py", 'run(["bin/tool.sh", "cart"])', "bin/tool.sh"),
    ],
)
def test_a_file_leads_to_what_it_uses(path, text, found):
    assert Imports(TREE, dict).of(path, text) == set(found.split())
