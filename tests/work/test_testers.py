from tests.support import bot


def test_a_tester_from_another_lab_judges_the_merged_commit_and_an_amendment_goes_back(shop):
    behaviour = """
        on_test() { if [ -e more.txt ]; then teamctl review accept
            else teamctl review amend --reason 'needs more'; fi; }
        on_fix() { commit more.txt more; teamctl done --summary 'Added more'; }
    """
    shop.team(behaviour, ann=bot(), same=bot("tester", lab="north"), tess=bot("tester"))
    shop.build()

    assert shop.turns() == ["ann build 1", "tess test 1", "ann fix 1", "tess test 1"]
    assert "needs more" in shop.prompt("fix", 1)
    closing = shop.item(1)["comments"][-1]["text"]
    assert closing.startswith("Built by ann; tested by tess. Commit ")
    assert closing.endswith("Built 1\nAdded more")


def test_an_item_with_no_tester_from_another_lab_is_reported_as_untested(shop):
    shop.team(ann=bot(), same=bot("tester", lab="north"))
    shop.build()

    assert shop.turns() == ["ann build 1"]
    assert "by ann; untested" in shop.ok("report")["text"]
