"""A table function, written for PyFlink and served unchanged."""

from urllib.parse import parse_qsl, urlsplit

from pyflink.table.udf import udtf


@udtf(result_types=["STRING", "STRING"])
def query_parameters(url):
    if url is not None:
        yield from parse_qsl(urlsplit(url).query)
