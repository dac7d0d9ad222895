-- Times are seconds since 1970. Numbers that users see (items, rounds, gates, events) count from 1
-- in each project.

CREATE TABLE projects (
    id INTEGER PRIMARY KEY,
    git_dir TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL,
    name TEXT NOT NULL,
    agreement INTEGER,
    halted_at REAL,
    chatter INTEGER NOT NULL DEFAULT 0,
    search_path TEXT
);

CREATE TABLE agreements (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    digest TEXT NOT NULL,
    source BLOB NOT NULL,
    agreed_by TEXT NOT NULL,
    at REAL NOT NULL
);

CREATE TABLE events (
    project INTEGER NOT NULL,
    id INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    item INTEGER,
    seat TEXT,
    data TEXT NOT NULL,
    PRIMARY KEY (project, id)
) WITHOUT ROWID;

CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    reply BLOB NOT NULL,
    effect INTEGER,
    at REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE timers (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    due REAL NOT NULL,
    kind TEXT NOT NULL,
    subject INTEGER NOT NULL,
    detail TEXT NOT NULL,
    fixed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX timers_by_due ON timers (due);
CREATE INDEX timers_by_subject ON timers (kind, subject);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    subject INTEGER NOT NULL,
    state TEXT NOT NULL,
    entry INTEGER NOT NULL,
    vars TEXT NOT NULL
);

CREATE TABLE effects (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    run INTEGER,
    name TEXT NOT NULL,
    args TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    reason TEXT NOT NULL DEFAULT ''
);
CREATE INDEX effects_pending ON effects (run) WHERE state = 'pending';

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    seat TEXT,
    pid INTEGER NOT NULL,
    born REAL NOT NULL
);
CREATE INDEX jobs_by_pid ON jobs (pid);

CREATE TABLE items (
    project INTEGER NOT NULL,
    number INTEGER NOT NULL,
    run INTEGER NOT NULL,
    state TEXT NOT NULL,
    priority INTEGER NOT NULL,
    role TEXT NOT NULL,
    mend INTEGER NOT NULL,
    round INTEGER,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (project, number)
) WITHOUT ROWID;
CREATE INDEX items_by_state ON items (project, state, priority, number);
CREATE INDEX items_by_round ON items (project, round) WHERE round IS NOT NULL;

-- The run owns the state. The copy is there so that one index finds the next item to offer.
CREATE TRIGGER items_follow_runs AFTER UPDATE OF state ON runs
WHEN new.workflow = 'item' AND new.state != old.state
BEGIN
    UPDATE items SET state = new.state WHERE project = new.project AND number = new.subject;
END;

CREATE TABLE dependencies (
    project INTEGER NOT NULL,
    item INTEGER NOT NULL,
    after INTEGER NOT NULL,
    PRIMARY KEY (project, item, after)
) WITHOUT ROWID;

CREATE TABLE comments (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    item INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX comments_by_item ON comments (project, item);

CREATE TABLE seats (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    name TEXT NOT NULL,
    token TEXT NOT NULL UNIQUE,
    turn TEXT,
    task INTEGER,
    phase TEXT NOT NULL DEFAULT '',
    typed TEXT NOT NULL DEFAULT '',
    job TEXT,
    session TEXT,
    topic TEXT NOT NULL DEFAULT '',
    model TEXT,
    transcript TEXT NOT NULL DEFAULT '',
    signal TEXT NOT NULL DEFAULT '',
    signal_detail TEXT NOT NULL DEFAULT '',
    signal_at REAL NOT NULL DEFAULT 0,
    trace_at REAL NOT NULL DEFAULT 0,
    activity TEXT NOT NULL DEFAULT '',
    source TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT '',
    since REAL NOT NULL DEFAULT 0,
    fault TEXT NOT NULL DEFAULT '',
    failures INTEGER NOT NULL DEFAULT 0,
    resting INTEGER NOT NULL DEFAULT 0,
    held TEXT NOT NULL DEFAULT '',
    person INTEGER NOT NULL DEFAULT 0,
    limits INTEGER NOT NULL DEFAULT 0,
    leaving INTEGER NOT NULL DEFAULT 0,
    limited_until REAL NOT NULL DEFAULT 0,
    down TEXT NOT NULL DEFAULT '',
    fell_back INTEGER NOT NULL DEFAULT 0,
    unknown_for REAL NOT NULL DEFAULT 0,
    drained INTEGER NOT NULL DEFAULT 0,
    UNIQUE (project, name)
);

CREATE TABLE conversations (
    seat INTEGER NOT NULL,
    topic TEXT NOT NULL,
    id TEXT,
    PRIMARY KEY (seat, topic)
) WITHOUT ROWID;

CREATE TABLE usage (
    project INTEGER NOT NULL,
    round INTEGER,
    seat TEXT NOT NULL,
    item INTEGER,
    source TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cost REAL,
    at REAL NOT NULL
);
CREATE INDEX usage_by_source ON usage (source);
CREATE INDEX usage_by_round ON usage (project, round);

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    seat TEXT NOT NULL,
    lab TEXT NOT NULL,
    model TEXT,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    run INTEGER,
    entry INTEGER,
    item INTEGER,
    branch TEXT,
    start TEXT,
    checkout INTEGER,
    due INTEGER NOT NULL DEFAULT 1,
    reminders INTEGER NOT NULL DEFAULT 0,
    denials INTEGER NOT NULL DEFAULT 0,
    notice TEXT NOT NULL DEFAULT '',
    outcome TEXT NOT NULL DEFAULT '',
    note TEXT NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX one_task_a_seat ON tasks (project, seat) WHERE state IN ('offered', 'active');
CREATE UNIQUE INDEX one_task_an_item ON tasks (project, item) WHERE state != 'ended';
CREATE INDEX tasks_queued ON tasks (project, seat) WHERE state = 'queued';
CREATE INDEX tasks_by_run ON tasks (run);
CREATE INDEX tasks_by_seat ON tasks (project, seat);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    at REAL NOT NULL,
    thread INTEGER,
    about INTEGER,
    nonce TEXT NOT NULL,
    receipt TEXT NOT NULL DEFAULT 'waiting',
    turn TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    open INTEGER NOT NULL,
    outcome TEXT,
    text TEXT NOT NULL
);
CREATE INDEX messages_by_recipient ON messages (project, recipient, receipt);
CREATE INDEX messages_waiting ON messages (project, recipient) WHERE recipient != 'owner' AND receipt = 'waiting';
CREATE INDEX messages_open ON messages (project) WHERE open;
CREATE INDEX messages_by_thread ON messages (thread) WHERE thread IS NOT NULL;

CREATE TABLE rounds (
    project INTEGER NOT NULL,
    number INTEGER NOT NULL,
    run INTEGER NOT NULL,
    trunk TEXT NOT NULL,
    first_event INTEGER NOT NULL,
    record TEXT NOT NULL,
    report TEXT,
    until REAL,
    remote TEXT NOT NULL DEFAULT '',
    forge TEXT NOT NULL DEFAULT '',
    parent INTEGER,
    ended INTEGER NOT NULL DEFAULT 0,
    red TEXT NOT NULL DEFAULT '',
    hourly_tip TEXT NOT NULL DEFAULT '',
    quiet_for REAL NOT NULL DEFAULT 0,
    told TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, number)
) WITHOUT ROWID;
CREATE INDEX rounds_live ON rounds (project) WHERE NOT ended;
CREATE INDEX rounds_by_parent ON rounds (project, parent);

-- A worktree's number on this machine, from which its ports follow.
CREATE TABLE slots (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    worktree TEXT NOT NULL,
    UNIQUE (project, worktree)
);

-- The last result of `teamctl check` for a tree. `failure` is empty where it passed.
CREATE TABLE check_results (
    project INTEGER NOT NULL,
    tree TEXT NOT NULL,
    commands TEXT NOT NULL,
    failure TEXT NOT NULL,
    PRIMARY KEY (project, tree, commands)
) WITHOUT ROWID;

CREATE TABLE steps (
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    seconds REAL NOT NULL,
    started_at REAL,
    PRIMARY KEY (run, name)
) WITHOUT ROWID;

CREATE TABLE gates (
    project INTEGER NOT NULL,
    number INTEGER NOT NULL,
    run INTEGER NOT NULL,
    class TEXT NOT NULL,
    state TEXT NOT NULL,
    question TEXT NOT NULL,
    evidence TEXT NOT NULL,
    decided_by TEXT NOT NULL DEFAULT '',
    reason TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, number)
) WITHOUT ROWID;
