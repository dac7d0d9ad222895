# A round, from its start through the steps of its close. flow/graph.py explains the notation.
# Under pr-per-change each item has a run of its own too, a "change".
workflow: round
start: starting

vars:
  auto_close: bool
  per_change: bool
  stacked: list      # the unmerged changes that this one is built on
  rejected: bool
  step: string
  reason: string     # one line on the last failure, or on what is awaited
  evidence: string
  restarts: int      # fix items that this close has had
  fix: int           # the one that it is waiting for
  lead_closes: int   # a lead must not keep a hopeless close going all night
  tries: int         # within one step
  retry_in: number   # seconds until a close that an outage stopped starts again
  outages: int
  cut: string        # where the round began
  unpushed: int      # commits that it took from the local trunk, which the remote lacked
  local: string      # the local trunk, where it did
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
  forge_fault: string  # why the forge could not be reached at the start
  pushed: list
  pull: int
  pull_url: string
  merged: string     # its commit on the trunk
  built: string      # the two versions of an install that was refused
  running: string
  rollback: string
  installed: string  # the version

states:
  starting:
    enter: [round.prepare, liveness.watch, hourly.arm, report.daily]
    exits:
      - {on: done, to: open}
      - {on: failed, to: aborted}

  open:
    enter: step.reset
    exits:
      - when: "auto_close && in_flight == 0 && changes.awaited == 0 && (changes.is_one ? mends.unstarted == 0 : !moving)"
        set: {restarts: "0"}
        to: freeze

  # Between two steps. `upcoming` follows `round-close-sequence`, which may add steps and move none.
  next:
    exits:
      - {when: "upcoming == 'review'", to: review}
      - {when: "upcoming == 'suite'", to: suite}
      - {when: "upcoming == 'docs'", to: docs}
      - {when: "upcoming == 'push'", to: push}
      - {when: "upcoming == 'pr'", to: pr}
      - {when: "upcoming == 'ci'", to: ci}
      - {when: "upcoming == 'merge'", to: merge}
      - {when: "upcoming == 'install'", to: install}
      - {when: "upcoming == 'report'", to: report}
      - {set: {step: upcoming}, to: added}

  added:
    enter: step.begin
    exits:
      - {when: "changes.is_one && merged != ''", do: {effect: step.skip, reason: it runs once for the round}, to: next}
      - {when: "diff == '' && !changes.merged", do: {effect: step.skip, reason: the round changed nothing}, to: next}
      - {to: adding}

  adding:
    enter: round.added-step
    exits:
      - {on: done, do: step.done, to: next}
      - {on: [red, failed], when: "merged != ''", to: unfinished}

  freeze:
    enter: [step.reset, {effect: step.begin, name: freeze}, round.park-stalled, round.freeze]
    exits:
      - on: done
        when: mends.waiting > 0
        set: {reason: "'reopened items have to land first'"}
        do: step.fail
        to: mending
      - {on: done, do: step.done, to: next}

  review:
    enter: {effect: step.begin, name: review}
    exits:
      - {when: "diff == '' && changes.merged", do: {effect: step.skip, reason: each change was reviewed}, to: next}
      - {when: "diff == ''", do: {effect: step.skip, reason: the round changed nothing}, to: next}
      - {when: reviewed == diff, do: step.done, to: next}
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
      - {on: reopen, by: operator, set: {auto_close: "false"}, to: open}
      - {on: revise, by: operator, do: step.fail, to: mending}

  suite:
    enter: {effect: step.begin, name: suite}
    exits:
      - {when: "diff == '' && !changes.merged", do: {effect: step.skip, reason: the round changed nothing}, to: next}
      - {when: "!configured.suite", do: {effect: step.skip, reason: checks.full is not set}, to: next}
      - {when: passed == tree, do: step.done, to: next}
      - {to: checking}

  checking:
    enter: round.suite
    exits:
      - {on: done, set: {passed: tree}, to: suite}

  docs:
    enter: {effect: step.begin, name: docs}
    exits:
      - {when: changes.is_one, do: {effect: step.skip, reason: it runs once for the round}, to: next}
      - {when: "diff == '' && !changes.merged", do: {effect: step.skip, reason: the round changed nothing}, to: next}
      - {when: size(settings.docs_paths) == 0, do: {effect: step.skip, reason: docs-paths is not set}, to: next}
      - {when: "documented == 'for ' + diff", do: step.done, to: next}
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
      - {on: done, set: {reviewed: diff, documented: "'for ' + diff", passed: tree}, to: docs}

  push:
    enter: {effect: step.begin, name: push}
    exits:
      - {when: "!forge.remote", do: {effect: step.skip, reason: there is no remote to push to}, to: next}
      - {when: "diff == ''", do: {effect: step.skip, reason: there is nothing to push}, to: next}
      - {to: pushing}

  pushing:
    enter: forge.push
    exits:
      - {on: done, do: step.done, to: next}

  pr:
    enter: {effect: step.begin, name: pr}
    exits:
      - {when: "!forge.remote || diff == ''", do: {effect: step.skip, reason: nothing was pushed}, to: next}
      - {when: "!forge.pulls", do: {effect: step.skip, reason: the remote is plain git}, to: next}
      - {to: proposing}

  proposing:
    enter: forge.open-pull
    exits:
      - {on: done, do: step.done, to: next}

  ci:
    enter: {effect: step.begin, name: ci}
    exits:
      - {when: "!forge.pulls || diff == ''", do: {effect: step.skip, reason: there is no pull request}, to: next}
      - {when: "!forge.ci", do: {effect: step.skip, reason: forge.ci is off}, to: next}
      - {to: awaiting-ci}

  awaiting-ci:
    enter: forge.ci
    exits:
      - {on: done, do: step.done, to: next}

  merge:
    enter: {effect: step.begin, name: merge}
    exits:
      - when: "diff == '' && changes.merged"
        set: {merged: base}
        do: {effect: step.skip, reason: each change was merged}
        to: next
      - {when: "diff == ''", do: {effect: step.skip, reason: the round changed nothing}, to: next}
      - {when: "approved == diff || settings.merge == 'external'", to: merging}
      - {to: describing}

  describing:
    enter: merge.describe
    exits:
      - {on: done, to: approval}

  approval:
    enter: [step.wait, merge.ask, forge.watch]
    leave: gate.withdraw
    exits:
      - {on: approve, by: owner, set: {approved: diff}, to: merge}

  merging:
    enter: merge.land
    exits:
      - {on: waiting, to: awaiting-merge}

  # A protected trunk is ordinary. The next round may start meanwhile.
  awaiting-merge:
    enter: [step.wait, merge.await]

  install:
    enter: {effect: step.begin, name: install}
    exits:
      - {when: changes.is_one, do: {effect: step.skip, reason: it runs once for the round}, to: next}
      - {when: "merged == ''", do: {effect: step.skip, reason: nothing was merged}, to: next}
      - {when: "!configured.install", do: {effect: step.skip, reason: install is not set}, to: next}
      - {set: {tries: "0", built: "''"}, to: installing}

  installing:
    enter: round.install
    exits:
      - {on: done, do: step.done, to: next}
      - {on: red, when: tries + 1 < settings.max_attempts, set: {tries: tries + 1}, to: installing}
      - {on: [red, failed], to: unfinished}

  # The round is merged, and a later step has failed.
  unfinished:
    enter: [step.fail, step.escalate]
    exits:
      - {on: close, by: operator, when: "step == 'install'", to: install}
      - {on: close, by: operator, to: added}
      - on: rollback
        by: owner
        when: "step == 'install' && built != ''"
        set: {rollback: "running + ' to ' + built"}
        do: install.declare-rollback
        to: install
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
    leave: round.forget-fix
    exits:
      - {when: mends.cancelled, set: {reason: "reason + '; its fix item was cancelled'"}, to: stopped}
      - {when: mends.unfinished == 0 && in_flight == 0, to: freeze}
      - {on: revise, by: [operator, lead]}

  stopped:
    enter: [step.fail, step.escalate]
    exits:
      - {after: "outages < 24 ? retry_in : 0.0", set: {outages: outages + 1, retry_in: "0.0"}, to: freeze}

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
    when: in_flight == 0 && changes.awaited == 0
    set: {restarts: "0", lead_closes: "0", outages: "0", retry_in: "0.0"}
    to: freeze
  - from: [open, mending, stopped]
    on: close
    by: lead
    when: in_flight == 0 && changes.awaited == 0 && lead_closes < settings.max_attempts
    set: {lead_closes: lead_closes + 1, retry_in: "0.0"}
    to: freeze
  - {from: [freeze, awaiting-ci, approval, merging, awaiting-merge], on: merged, do: step.merged, to: next}
  - {from: [awaiting-ci, approval, merging, awaiting-merge], on: moved, to: freeze}
  - {from: [freeze, adding, checking, awaiting-ci, approval, merging, awaiting-merge], on: red, to: red}
  - from: [freeze, adding, checking, landing-docs, pushing, proposing, awaiting-ci, describing, approval, merging, awaiting-merge]
    on: failed
    to: stopped
  - {from: [reviewing, documenting], on: [lost, unseated], to: stopped}
  - {from: [reviewing, documenting], on: block, by: seat, to: stopped}
  - {from: [objection, approval], on: reject, by: owner, set: {auto_close: "false", rejected: "true"}, to: open}
  - from: &closing [freeze, reviewing, checking, documenting, landing-docs, pushing, proposing, awaiting-ci, describing, approval, awaiting-merge, stopped]
    on: revise
    by: [operator, lead]
    do: step.fail
    to: mending
  - {from: *closing, on: reopen, by: [operator, lead], set: {auto_close: "false"}, to: open}
  - {from: mending, on: reopen, by: [operator, lead], set: {auto_close: "false"}, to: open}
  - {from: *closing, on: abort, by: operator, to: aborting}
  - {from: [starting, open, objection, mending], on: abort, by: operator, to: aborting}
  - {from: adding, on: abort, by: operator, when: "merged == ''", to: aborting}
