# The life of an item. flow/graph.py explains the notation.
workflow: item
start: open

vars:
  seat: string      # who it was last offered to; its holder, once that seat has acknowledged
  tester: string
  resent: bool
  eta: number       # seconds
  attempts: int     # failures since it was last opened
  reopens: int      # by the lead, who must not keep a hopeless item going all night
  lapsed: list      # seats that let it go, oldest first
  branch: string
  commit: string    # what was submitted; empty where no change was needed
  followed: string  # the last commit that was merged while it was still in work
  overlaps: list    # items that it has been warned of conflicting with
  landed: string    # the merge that brought it into the integration branch
  summary: string
  tested: bool
  reason: string    # one line on the last failure
  evidence: string
  raised: bool      # teamd added it, to mend a failure

states:
  open:
    enter: task.drop
    exits:
      - on: start
        when: ready && (settings.wip_limit == null || in_flight < settings.wip_limit)
        to: in-progress

  in-progress:
    enter: tracker.start
    exits:
      - {on: offer, set: {resent: "false", tested: "false"}, do: task.offer, to: offered}

  offered:
    exits:
      - on: ack
        by: seat
        when: actor == seat
        do: [item.open-change, task.accept, item.pair, tracker.hold]
        to: assigned
      - {after: settings.ack_timeout, when: "!resent", set: {resent: "true"}, do: task.resend, to: offered}
      - after: settings.ack_timeout
        set: {reason: seat + ' did not acknowledge the offer' + seat_fault}
        do: {effect: task.drop, outcome: expired}
        to: released

  assigned:
    enter: item.follow
    exits:
      - {on: done, by: seat, when: actor == seat, to: submitted}
      - {on: ack, by: seat, when: actor == seat, to: assigned}
      - {after: eta, do: item.overdue}

  submitted:
    enter: item.integrate
    exits:
      - {on: done, to: integrated}
      - {on: red, to: rejected}
      - {on: held, to: stalled}
      - {on: red-tip, do: item.mend-tip, to: stalled}
      - {on: failed, do: item.report-fault, to: stalled}

  # The fault is not the builder's: the set-up, the check command or the integration tip is broken.
  stalled:
    exits:
      - {on: retry, to: submitted}
      - {on: reopen, by: operator, to: submitted}
      - {on: park, set: {reason: "'it had not been merged when its round closed: ' + reason"}, to: parked}

  rejected:
    exits:
      - {when: attempts + 1 >= settings.max_attempts, set: {attempts: attempts + 1}, to: parked}
      - {when: holder_seated, set: {attempts: attempts + 1}, to: returned}
      - {set: {attempts: attempts + 1}, to: open}

  sent-back:
    exits:
      - {when: holder_seated, to: returned}
      - {to: open}

  # Waits for its builder's next task boundary.
  returned:
    enter: [task.fix, {effect: tracker.note, kind: returned}]
    exits:
      - {on: begin, set: {eta: "0.0"}, to: assigned}
      - {after: settings.ack_timeout, when: holder_away, set: {lapsed: "lapsed + [seat]"}, to: open}

  integrated:
    enter: [item.retry-stalled, item.pair]
    exits:
      - {when: "tester != '' && commit != ''", to: testing}
      - {to: closed}

  testing:
    enter: task.test
    exits:
      - {on: accept, by: seat, when: actor == tester, set: {tested: "true"}, to: tested}
      - {on: amend, by: seat, when: actor == tester, to: rejected}
      - {on: [object, block], by: seat, when: actor == tester, to: parked}
      - {on: unseated, to: integrated}
      - {on: lost, when: attempts + 1 < settings.max_attempts, set: {attempts: attempts + 1}, to: integrated}
      - {on: lost, to: parked}

  tested:
    exits:
      - {to: closed}

  released:
    enter: {effect: tracker.note, kind: released}
    exits:
      - when: attempts + 1 >= settings.max_attempts
        set: {attempts: attempts + 1}
        to: parked
      - {set: {attempts: attempts + 1, lapsed: "lapsed + [seat]"}, to: open}

  parked:
    enter: [task.drop, {effect: tracker.note, kind: parked}, item.escalate]

  closed:
    enter: tracker.close

  cancelled:
    enter: [task.drop, {effect: tracker.note, kind: cancelled}]

exits:
  - {from: [offered, assigned], on: block, by: seat, when: actor == seat, to: parked}
  - {from: [offered, assigned, returned], on: lost, to: released}
  - {from: [offered, assigned, returned], on: unseated, to: open}
  - from: [open, in-progress, offered, assigned, submitted, stalled, returned, testing, parked]
    on: cancel
    by: [operator, lead, daemon]
    to: cancelled
  - from: [parked, cancelled, closed]
    on: reopen
    by: operator
    when: "!shipping"
    set: {attempts: "0", lapsed: "[]", reopens: "0"}
    do: {effect: tracker.note, kind: reopened}
    to: open
  - from: [parked, cancelled, closed]
    on: reopen
    by: lead
    when: "!shipping && reopens < settings.max_attempts"
    set: {attempts: "0", lapsed: "[]", reopens: reopens + 1}
    do: {effect: tracker.note, kind: reopened}
    to: open
  - from: [in-progress, offered, assigned, submitted, stalled, returned, testing, closed]
    on: abort
    set: {attempts: "0", lapsed: "[]"}
    do: {effect: tracker.note, kind: reopened}
    to: open
  # Its change cannot stand without that of an item which was taken out of the round.
  - from: [assigned, submitted, stalled, returned, testing, closed]
    on: displace
    do: {effect: tracker.note, kind: reopened}
    to: open
  - from: [submitted, stalled, testing, parked, closed]
    on: revise
    by: operator
    set: {attempts: "0", tested: "false"}
    do: task.drop
    to: sent-back
  - from: [open, offered, assigned, submitted, stalled, returned, testing, parked, closed, cancelled]
    on: drop
    by: operator
    to: cancelled
