import pytest

from tests.commands.web.serving import client_of, serving


@pytest.fixture
def site(ledger):
    with serving(ledger) as running:
        yield running


@pytest.fixture
def client(site):
    with client_of(site) as connected:
        yield connected


@pytest.fixture
def call(client):
    def post(name, /, status=200, **asked):
        response = client.post(f"/api/{name}", json=asked)
        assert response.status_code == status, response.text
        return response.json()

    return post
