import pytest

from daypack.errors import UnreadableError
from daypack.indexers.readers import formats, read
from daypack.text.documents import Raw


@pytest.fixture
def read_file(home):
    """read_file("a.pdf", content) is the Document that the readers make of such a file."""

    def read_one(path, content, **fields):
        return read(Raw(path=path, data=content.encode() if isinstance(content, str) else content, **fields), home)

    return read_one


@pytest.fixture
def skip_reason(read_file):
    def reason(path, content):
        with pytest.raises(UnreadableError) as caught:
            read_file(path, content)
        return str(caught.value)

    return reason


@pytest.fixture
def default_install():
    if formats.has_extra():
        pytest.skip("describes an install without the unstructured extra")
