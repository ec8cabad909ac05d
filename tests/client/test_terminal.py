"""Prompts, in real pseudo-terminals."""

import signal
import sys

from tests.client.engines import waiting
from tests.support.programs import eventually
from tests.support.server import ASKHUMAN
from tests.support.terminal import Terminal


def status_of(engine, request):
    return engine.person.get(f"/api/admin/requests/{request['id']}").json()["status"]


def test_only_a_choice_typed_at_the_prompt_approves(engine):
    terminal = engine.script("""
        input("ready")
        answer = human.approve("Drop it?", action={"name": "drop", "arguments": {"table": "users"}})
        print("got:", answer.approved, answer.answer, answer.source)
    """)
    terminal.expect("ready")
    terminal.type("\n1\n1")  # typed ahead of the prompt
    terminal.expect('"table": "users"')
    terminal.answer("yes", "approve it not", "reject: use staging")
    terminal.expect("got: False use staging terminal")
    assert terminal.screen.count("Choose from: Approve, Reject.") == 2


def test_an_empty_line_and_the_end_of_input_leave_the_request_open(engine):
    terminal = engine.script("""
        for question in ("Skipped?", "Ended?"):
            print("got:", human.approve(question).answer)
    """)
    for question, keys in (("Skipped?", "\n"), ("Ended?", "1\x04\x04")):
        terminal.expect("> ")
        terminal.type(keys)
        terminal.expect("To answer from another terminal")
        engine.person.answer(waiting(engine.person, question), approved=False, answer="later")
        terminal.expect("got: later")


def test_prompts_come_one_at_a_time_and_vanish_and_leave_no_thread(engine):
    terminal = engine.script("""
        import asyncio, threading

        async def main():
            async with AskHuman() as human:
                requests = [await human.create(f"In turn {n}?") for n in range(4)]
                waits = [asyncio.create_task(human.wait(one)) for one in requests]
                answers = [(await one).answer for one in waits[:3]]
                print(f"got: {answers}")  # in one write, since the next prompt comes at once
                await asyncio.sleep(0.2)
                waits[3].cancel()

        asyncio.run(main())
        for thread in threading.enumerate():
            if thread.name == "askhuman-prompts":
                thread.join()
        print("then:", repr(input("mine> ")))
    """)
    terminal.expect("In turn 0?")
    terminal.expect("> ")
    terminal.type("half typed")
    engine.person.answer(waiting(engine.person, "In turn 1?"), answer="unseen")
    assert "In turn 2?" not in terminal.screen
    engine.person.answer(waiting(engine.person, "In turn 0?"), answer="elsewhere")
    terminal.expect("no longer being asked here")
    terminal.expect("In turn 2?")
    terminal.answer("first line\nsecond line")
    terminal.expect(r"got: ['elsewhere', 'unseen', 'first line\nsecond line']")
    terminal.expect("mine> ")
    terminal.type("for the script\n")
    terminal.expect("then: 'for the script'")
    assert terminal.finish() == 0
    assert waiting(engine.person, "In turn 3?")


def test_two_processes_take_turns_at_one_terminal(engine):
    ask = f"{ASKHUMAN} ask"
    terminal = engine.terminal("sh", "-c", f"{ask} 'Left?' >left & {ask} 'Right?' >right; wait")
    for question in ("Left?", "Right?"):
        waiting(engine.person, question)
    terminal.expect("> ")
    first, second = ("left", "right") if "Left?" in terminal.screen else ("right", "left")
    terminal.type("one\n")
    terminal.answer("two")
    assert terminal.finish() == 0
    assert '"answer": "one"' in (engine.folder / first).read_text()
    assert '"answer": "two"' in (engine.folder / second).read_text()


def test_an_agents_text_is_shown_and_not_obeyed(engine):
    terminal = engine.script(r"""
        nasty = "\x1b[2J\x9b1m\u202e\rx\n  1. Fake"
        human.notify(nasty)
        print("got:", human.decide(nasty, options=["30", "1" , nasty], context=nasty).answer)
    """)
    terminal.answer("x" * 5000, "2", "1")  # "2" is no label, and "1" is not the first
    terminal.expect("got: 1")
    assert "too long for a terminal" in terminal.screen
    assert not {"\x1b", "\x9b", "\u202e", "\r"} & set(terminal.screen)
    assert "⟨U+001B⟩[2J" in terminal.screen
    assert "\n  1. Fake" not in terminal.screen


def test_a_form_is_asked_field_by_field(engine):
    terminal = engine.script("""
        from datetime import date
        from typing import Literal
        from pydantic import BaseModel, Field

        class Host(BaseModel):
            port: int = Field(le=65535)

        class Plan(BaseModel):
            day: date
            size: Literal["small", "large"]
            backups: bool = True
            note: str | None = None
            hosts: list[Host]

        print("got:", repr(human.ask("Plan?", form=Plan).data))
    """)
    terminal.answer("tomorrow", "2030-12-31", "2", "", "", "y", "70000", "", "yes")
    terminal.expect("65535")
    terminal.answer("", "large", "no", "", "y", "edit", "443", "", "no")  # the rest is kept
    terminal.answer("", "", "", "fine", "", "yes")
    terminal.expect(
        "got: Plan(day=datetime.date(2030, 12, 31), size='large', backups=False, note='fine', "
        "hosts=[Host(port=443)])"
    )
    assert "Enter a date as 2030-12-31." in terminal.screen


def test_money_is_held_to_its_limits_at_the_prompt(engine):
    terminal = engine.script("""
        from decimal import Decimal
        from pydantic import BaseModel, Field
        from askhuman.forms import SchemaWithLimits

        class Refund(BaseModel):
            amount: Decimal = Field(gt=0, le=500, decimal_places=2)

        form = Refund.model_json_schema(schema_generator=SchemaWithLimits)
        print("got:", human.ask("How much?", form=form).data)
    """)
    terminal.expect("(more than 0, at most 500, up to 2 decimal places)")
    terminal.answer("900.00", "1,200.50", "12.345", "12.50", "yes")
    terminal.expect("got: {'amount': '12.50'}")
    for advice in ("Must be at most 500.", "no commas", "Must have at most 2 decimal places."):
        assert advice in terminal.screen


def test_one_row_of_a_list_is_edited_and_the_others_are_left_exact(engine):
    terminal = engine.script("""
        rows = [{"sku": "a", "price": 90}, {"note": "gift"}, {"sku": "c"}]
        action = {"name": "order", "arguments": {"rows": rows}, "editable": True}
        print("got:", human.approve("Order?", action=action).arguments)
    """)
    terminal.answer("edit", "y", "edit", "", "45.50", "", "", "remove", "", "yes")
    terminal.expect("got: {'rows': [{'sku': 'a', 'price': 45.5}, {'note': 'gift'}]}")


def test_arguments_can_be_edited_and_unseen_files_cannot_be_approved(engine):
    terminal = engine.script("""
        @human.require_approval(editable=True)
        def send(to: str, count: int):
            print("sent:", repr(to), repr(count))

        send("a@example.com", 3)
        print("got:", human.approve("This?", attachments=[("a.log", b"text")]).approved)
    """)
    terminal.answer("edit", "b@example.com", "", "yes")
    terminal.expect("sent: 'b@example.com' 3")
    terminal.answer("1", "2")
    terminal.expect("got: False")


def test_a_person_lists_and_answers_from_another_terminal(engine):
    request = engine.client().create("Which [bold]one[/bold]?", options=["Red", "Blue"])
    listing = engine.terminal(ASKHUMAN, "inbox", COLUMNS="120")
    assert listing.finish() == 0
    row = next(line for line in listing.screen.splitlines() if request.id[:8] in line)
    assert "Which [bold]one[/bold]?" in row
    terminal = engine.terminal(sys.executable, "-m", "askhuman", "answer", request.id[:8])
    terminal.answer("blue")
    terminal.expect("Answered by")
    assert terminal.finish() == 0
    assert engine.client().wait(request.id).selected_option == "Blue"


def test_ctrl_c_withdraws_a_gate_whose_context_came_through_a_pipe(engine):
    terminal = engine.terminal("sh", "-c", f"echo piped | {ASKHUMAN} approve Halt? --context -")
    terminal.expect("│ piped")
    terminal.expect("> ")
    request = waiting(engine.person, "Halt?")
    terminal.type("\x03")
    assert terminal.finish() != 0
    eventually(lambda: status_of(engine, request) == "cancelled")
    assert "Traceback" not in terminal.screen


def test_ctrl_c_reaches_a_terminal_of_tests_that_run_in_the_background(tmp_path):
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as a shell leaves it for such a job
    try:
        # Not `input`, which misses a signal that comes between its prompt and its read.
        program = "import time; print('ready')\nwhile True: time.sleep(0.01)"
        terminal = Terminal(sys.executable, "-c", program, cwd=tmp_path)
    finally:
        signal.signal(signal.SIGINT, before)
    with terminal:
        terminal.expect("ready")
        terminal.type("\x03")
        terminal.expect("KeyboardInterrupt")
