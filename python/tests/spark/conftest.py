import sys

import pytest


@pytest.fixture(scope="module", autouse=True)
def on_loopback():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        yield


@pytest.fixture(scope="module", autouse=True)
def own_jvm():
    """A JVM keeps the folder that it started in, so no module inherits another's."""
    yield
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    if context and context._gateway:
        context._gateway.shutdown()
        context._gateway.proc.stdin.close()
        context._gateway = context._jvm = None
