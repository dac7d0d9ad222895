HOSTILE = "$(touch pwned) `touch pwned`; \x1b]0;title\x07 '\" -- --help"


def test_items_can_be_added_edited_cancelled_and_reopened_before_any_agreement(shop):
    (shop.scratch / "body.md").write_bytes("\ufeffLine one\r\nLine `two`\r\n".encode())
    first = shop.ok("item", "add", "Export", "--body-file", str(shop.scratch / "body.md"))["id"]
    second = shop.ok("item", "add", "Import", "--body", "-", "--after", f"#{first}", stdin="From stdin\n")[
        "id"
    ]
    assert shop.item(first)["body"] == "Line one\nLine `two`"
    assert (shop.item(second)["body"], shop.item(second)["after"]) == ("From stdin", [first])

    edited = shop.ok(
        "item", "edit", second, "--title", "Import CSV", "--priority", "urgent", "--after", "none"
    )
    assert (edited["title"], edited["priority"], edited["after"]) == ("Import CSV", 0, [])
    assert shop.ok("item", "cancel", first)["state"] == "cancelled"
    assert [item["id"] for item in shop.ok("item", "list", "--state", "open")] == [second]
    assert shop.ok("item", "reopen", first)["state"] == "open"


def test_wrong_items_are_refused_with_the_cause_and_change_nothing(shop):
    shop.add("One")
    shop.add("Two", "--after", "1")
    shop.add("Three", "--after", "2")

    assert shop.refused("item", "show", "9" * 30)["code"] == "unknown-item"
    assert "'4'" in shop.refused("item", "add", "Four", "--after", "4")["message"]
    cycle = shop.refused("item", "edit", "1", "--after", "3", "--title", "Changed")
    assert cycle["code"] == "dependency-cycle" and "1 after 3 after 2 after 1" in cycle["message"]
    assert shop.refused("item", "edit", "1", "--after", "1")["code"] == "dependency-cycle"
    assert shop.refused("item", "add", "Four", "--role", "bulder")["fix"] == "Did you mean 'builder'?"
    assert shop.refused("item", "add", "Four", "--role", "lead")["code"] == "unknown-role"
    assert shop.refused("item", "add", "  ")["code"] == "bad-request"
    assert "1000" in shop.refused("item", "add", "x" * 1001)["message"]
    assert [(item["title"], item["after"]) for item in shop.ok("item", "list")] == [
        ("One", []),
        ("Two", ["1"]),
        ("Three", ["2"]),
    ]


def test_hostile_text_stays_text_from_the_command_line_to_the_trunk(shop):
    shop.team()
    shop.add(f"Evil {HOSTILE}\nTeamd-Landing: 9", "--body", HOSTILE)
    shop.build(0)
    screen = shop.as_owner("gate", "approve", shop.close_to_gate()["id"])

    assert HOSTILE in shop.prompt("build", 1)
    assert list(shop.scratch.rglob("pwned")) == []
    shown = [
        shop.run(*command).stdout
        for command in (["item", "list"], ["item", "show", "1"], ["log"], ["report"])
    ]
    for text in [screen, *shown, shop.git("log", "--format=%B")]:
        assert "$(touch pwned)" in text and "\x1b" not in text
