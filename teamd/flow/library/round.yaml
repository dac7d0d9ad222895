# A round, from its start through the ten steps of its close. flow/graph.py explains the notation.
workflow: round
start: starting

vars:
  auto_close: bool
  rejected: bool
  step: string
  reason: string     # one line on the last failure
  evidence: string
  restarts: int      # fix items that this close has had
  lead_closes: int   # a lead must not keep a hopeless close going all night
  tries: int         # within one step
  base: string       # the trunk, at the start and then at each freeze
  tip: string        # the integration branch, frozen
  diff: string       # identifies the round's change; empty where it has none
  tree: string       # identifies the files, with the checks that apply to them
  reviewed: string   # the diff that each of these holds for
  documented: string
  approved: string
  passed: string     # the tree that the suite passed on
  reviewed_by: string
  docs_commit: string
  docs_files: list
  strays: list       # commits on the integration branch that came by no item
  merged: string     # the merge commit on the trunk

states:
  starting:
    enter: [round.prepare, liveness.watch]
    exits:
      - {on: done, to: open}
      - {on: failed, to: aborted}

  open:
    enter: step.reset
    exits:
      - {when: auto_close && in_flight == 0 && !moving, set: {restarts: "0"}, to: freeze}

  freeze:
    enter: [step.reset, {effect: step.begin, name: freeze}, round.park-stalled, round.freeze]
    exits:
      - {on: done, when: mends.waiting > 0, set: {reason: "'reopened items have to land first'"}, do: step.fail, to: mending}
      - {on: done, do: step.done, to: review}
      - {on: red, to: red}

  review:
    enter: {effect: step.begin, name: review}
    exits:
      - {when: "diff == ''", do: {effect: step.skip, reason: the round changed nothing}, to: suite}
      - {when: reviewed == diff, do: step.done, to: suite}
      - {set: {tries: "0"}, to: reviewing}

  reviewing:
    enter: review.ask
    leave: task.drop
    exits:
      - {on: [accept, amend, object], by: seat}
      - {on: [lost, unseated], when: tries + 1 < settings.max_attempts, set: {tries: tries + 1}, do: review.ask}
      - {when: "verdicts.missing != ''", set: {reason: verdicts.missing}, to: stopped}
      - when: verdicts.pending == 0 && verdicts.objections != ''
        set: {reason: "'a reviewer objects'", evidence: verdicts.objections + verdicts.amendments}
        to: objection
      - when: verdicts.pending == 0 && verdicts.amendments != ''
        set: {reason: "'the review asks for amendments'", evidence: verdicts.amendments}
        to: red
      - {when: verdicts.pending == 0, set: {reviewed: diff, reviewed_by: verdicts.names}, to: review}

  objection:
    enter: [step.wait, review.refer]
    leave: gate.withdraw
    exits:
      - on: approve
        by: owner
        set: {reviewed: diff, reviewed_by: "verdicts.names + '; the owner overruled an objection'"}
        to: review

  suite:
    enter: {effect: step.begin, name: suite}
    exits:
      - {when: "diff == ''", do: {effect: step.skip, reason: the round changed nothing}, to: docs}
      - {when: "!configured.suite", do: {effect: step.skip, reason: checks.full is not set}, to: docs}
      - {when: passed == tree, do: step.done, to: docs}
      - {to: checking}

  checking:
    enter: round.suite
    exits:
      - {on: done, set: {passed: tree}, to: suite}
      - {on: red, to: red}

  docs:
    enter: {effect: step.begin, name: docs}
    exits:
      - {when: "diff == ''", do: {effect: step.skip, reason: the round changed nothing}, to: push}
      - {when: size(settings.docs_paths) == 0, do: {effect: step.skip, reason: docs-paths is not set}, to: push}
      - {when: documented == diff, do: step.done, to: push}
      - {set: {tries: "0"}, to: documenting}

  documenting:
    enter: docs.ask
    leave: task.drop
    exits:
      - {on: done, by: seat, set: {docs_commit: event.commit}, to: landing-docs}
      - {on: [lost, unseated], when: tries + 1 < settings.max_attempts, set: {tries: tries + 1}, to: documenting}

  # The review and the suite carry over to the documented tip. The merge gate shows what was added.
  landing-docs:
    enter: docs.land
    exits:
      - {on: done, set: {reviewed: diff, documented: diff, passed: tree}, to: docs}

  push:
    enter: {effect: step.begin, name: push}
    exits:
      - {do: {effect: step.skip, reason: "the merge is local, and nothing is pushed"}, to: pr}

  pr:
    enter: {effect: step.begin, name: pr}
    exits:
      - {do: {effect: step.skip, reason: nothing was pushed}, to: ci}

  ci:
    enter: {effect: step.begin, name: ci}
    exits:
      - {do: {effect: step.skip, reason: there is no pull request}, to: merge}

  merge:
    enter: {effect: step.begin, name: merge}
    exits:
      - {when: "diff == ''", do: {effect: step.skip, reason: the round changed nothing}, to: install}
      - {when: approved == diff, to: merging}
      - {to: describing}

  describing:
    enter: merge.describe
    exits:
      - {on: done, to: approval}

  approval:
    enter: [step.wait, merge.ask]
    leave: gate.withdraw
    exits:
      - {on: approve, by: owner, set: {approved: diff}, to: merge}

  merging:
    enter: merge.land
    exits:
      - {on: done, do: step.done, to: install}
      - {on: moved, to: freeze}

  install:
    enter: {effect: step.begin, name: install}
    exits:
      - {when: "merged == ''", do: {effect: step.skip, reason: nothing was merged}, to: report}
      - {when: "!configured.install", do: {effect: step.skip, reason: install is not set}, to: report}
      - {set: {tries: "0"}, to: installing}

  installing:
    enter: round.install
    exits:
      - {on: done, do: step.done, to: report}
      - {on: red, when: tries + 1 < settings.max_attempts, set: {tries: tries + 1}, to: installing}
      - {on: [red, failed], to: install-failed}

  install-failed:
    enter: [step.fail, step.escalate]
    exits:
      - {on: close, by: operator, to: install}
      - {on: abort, by: operator, to: report}

  report:
    enter: [{effect: step.begin, name: report}, round.tidy]
    exits:
      - {on: [done, failed], do: step.done, to: closed}

  closed:
    enter: [round.end, report.file]

  # A failure that a builder can mend.
  red:
    exits:
      - when: restarts < settings.max_attempts
        set: {restarts: restarts + 1}
        do: [step.fail, round.retire-fixes, round.add-fix]
        to: mending
      - {set: {reason: "reason + ', after ' + string(restarts) + ' fix items'"}, to: stopped}

  mending:
    exits:
      - {when: mends.cancelled, set: {reason: "reason + '; its fix item was cancelled'"}, to: stopped}
      - {when: mends.unfinished == 0 && in_flight == 0, to: freeze}

  stopped:
    enter: [step.fail, step.escalate]

  aborting:
    enter: [round.return-items, round.tidy]
    exits:
      - {on: [done, failed], to: aborted}

  aborted:
    enter: [round.end, report.file]

exits:
  - from: [open, mending, stopped]
    on: close
    by: operator
    when: in_flight == 0
    set: {restarts: "0", lead_closes: "0"}
    to: freeze
  - from: [open, mending, stopped]
    on: close
    by: lead
    when: in_flight == 0 && lead_closes < settings.max_attempts
    set: {lead_closes: lead_closes + 1}
    to: freeze
  - {from: objection, on: reopen, by: operator, set: {auto_close: "false"}, to: open}
  - {from: [freeze, checking, landing-docs, describing, merging], on: failed, to: stopped}
  - {from: [reviewing, documenting], on: [lost, unseated], to: stopped}
  - {from: [reviewing, documenting], on: block, by: seat, to: stopped}
  - {from: [objection, approval], on: reject, by: owner, set: {auto_close: "false", rejected: "true"}, to: open}
  - from: [freeze, reviewing, checking, documenting, landing-docs, describing, approval, mending, stopped]
    on: reopen
    by: [operator, lead]
    set: {auto_close: "false"}
    to: open
  - from: [starting, open, freeze, reviewing, objection, checking, documenting, landing-docs, describing, approval, mending, stopped]
    on: abort
    by: operator
    to: aborting
