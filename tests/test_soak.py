import pytest

from tests import spells


@pytest.mark.parametrize(("seed", "spider"), list(enumerate(spells.SPIDERS)))
def test_spells_of_wrong_answers_end_with_the_records_of_a_fault_free_run(
    project, web, seed, spider
):
    found = spells.crawl(project, web, spider, seed)
    web.faults.clear()
    project.db.client.drop_database(project.db.name)
    expected = spells.crawl(project, web, spider)
    assert len(expected) > 40
    assert spells.differences(expected, found) == []
