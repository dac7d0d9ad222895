# Only Claude Code writes in the first column: it indents what a model, a tool or a person wrote.
# So `(?:\n(?: .*)?)*` passes over such text, and never over a new entry, a dialog's edge or the input box.

# Escape at these would exit, or be remembered as the owner's answer.
setup:
  - '^[─▔].*\n {1,2}(?P<detail>Trust this \w+\?|Adding a new directory|Detected a custom API key|(?:New|\d+ new) MCP servers? found|Allow external CLAUDE\.md|Login$).*(?:\n(?: .*)?)*\Z'
  - '\Atitle: .*\n+(?P<detail>Welcome to Claude Code)'

dialog:
  # A shell command, any other question, and then any menu but the one at a usage limit.
  - '^╌+\n(?P<detail>(?: .*\n){1,4})╌+\n+ Do you want to proceed\?(?:\n(?: .*)?)*\Z'
  - '^ {1,3}(?P<detail>\S.*\?)\n+ +(?:❯ )?1\. (?!Stop and wait for limit).*(?:\n(?: .*)?)*\Z'
  - '\A(?![\s\S]*\n +(?:❯ )?\d\. Stop and wait for limit.*(?:\n(?: .*)?)*\Z)[\s\S]*\n (?:.* )?[Ee]sc\sto\s+(?:cancel|go back|exit|reject|close|return).*\Z'

# With no menu, a limit shows as an error: it stays on screen after it has lifted.
limit:
  - '^  ⎿  (?P<detail>.*(?:\n {5}\S.*)*)(?:\n(?: {6}.*)?)*\n[─▔].*\n +What do you want to do\?(?=(?:\n(?: .*)?)*\Z)[\s\S]*Stop and wait for limit'
  - '^ +(?:❯ )?\d\. Stop and wait for limit.*(?:\n(?: .*)?)*\Z'

retrying: '^[·✢✳✶✻✽*] (?P<detail>.* · [Rr]etrying in .*)(?:\n(?: .*)?)*\n─.*(?:\n(?:[❯! ].*)?)*\n─.*(?:\n(?: .*)?)*\Z'

working:
  - '\Atitle: [◐◑◒◓⠁-⣿] '
  # For a user who has turned the title off.
  - '^ .*\besc to interrupt\b.*\Z'
  - '^[·✢✳✶✻✽*] [^\n…]+….*(?:\n(?: .*)?)*\n─.*(?:\n(?:[❯! ].*)?)*\n─.*(?:\n(?: .*)?)*\Z'

error:
  - '^∷ (?P<detail>API Error.*(?:\n  \S.*)*)(?:\n(?: {3}.*)?)*\n─.*(?:\n(?:[❯! ].*)?)*\n─.*(?:\n(?: .*)?)*\Z'
  - '^  ⎿  (?P<detail>(?:You.ve hit your|Credit balance|Not logged in|Invalid API key).*(?:\n {5}\S.*)*)(?:\n(?: {6}.*)?)*\n─.*(?:\n(?:[❯! ].*)?)*\n─.*(?:\n(?: .*)?)*\Z'

# The `!` of shell mode counts as a draft. A long draft scrolls its `❯` away.
input: '^(?:─.*\n(?:❯|(?=!))|─+ ↑.*\n(?!─))(?P<draft>.*(?:\n(?:  .*)?)*)\n─.*(?:\n(?: .*)?)*\Z'
placeholder: '\A(?:Send a message to try again|Once fixed, send a message|Press up to edit queued messages)\Z'

limit-error: '(?i)hit your [\w -]{0,30}limit|usage limit|out of (?:extra )?usage|credit balance|\(429\)|API Error: 429'
login-error: '(?i)not logged in|run /login|invalid API key|OAuth token|failed to authenticate|API Error: 401'
