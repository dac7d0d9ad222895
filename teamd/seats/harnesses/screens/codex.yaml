# The adapter sets the title to Codex's run state. Until a session is up, the title is not Codex's.
# Only Codex writes in the first column: what the model and its tools say is indented after its first line.
# The input box has rules above and below it, or blank rows where the terminal reports its colours.
setup:
  - '^  (?P<detail>Trust this folder\?).*(?:\n(?:  .*|› \d.*)?)*\n  enter continue.*\Z'
  - '^  (?P<detail>Hooks need review)(?:\n(?:  .*|› \d.*)?)*\n  enter confirm.*\Z'
  - '^  (?P<detail>Sign in with ChatGPT).*(?:\n(?:  .*|> \d.*)?)*\n  Press enter to continue\Z'
  # Any other choice at start-up, such as a newer model.
  - '\Atitle: (?!.*(?:Ready|Starting|Working|Thinking|Waiting|Action Required)$)[\s\S]*^[›>] \d+\. (?P<detail>.*)(?:\n(?:  .*)?)*\Z'
dialog:
  - '^  (?:\$|Destination:) (?P<detail>.*)(?:\n(?:  .*)?)*\n› \d+\. .*(?:\n(?:  .*)?)*\n  Press enter to confirm.*\Z'
  - '^› \d+\. (?P<detail>.*)(?:\n(?:  .*|[↑↓])?)*\n  .*\besc (?:to )?(?:back|cancel|close|skip|go back|interrupt).*\Z'
  # The title also asks for action when a question waits beside a turn that goes on.
  - '\Atitle: .*Action Required$(?![\s\S]*^  \? \d+ questions?\b)'
retrying: '\Atitle: (?!Ready$)[\s\S]*^(?:[•◦] )?(?P<detail>Reconnecting\.\.\. .*(?:\n  .*)*)\n+(?:─+\n)?[›»!].*(?:\n(?:  .*|─+)?)*\Z'
working: '\Atitle: (?:[⠀-⣿] (?!Starting)|Working|Thinking|Waiting|.*Action Required$)'
# A subagent's news and a count of background commands may follow it.
error: '^■ (?!Conversation interrupted)(?P<detail>.*(?:\n[^\n■›].*)*)\n\n(?:(?:  \d+ background terminal.*|• \w+ `/root/.*)?\n)*(?:─+\n)?[›»!].*(?:\n(?:  .*|─+)?)*\Z'
# The box stays in view under the modes that take its keys, such as a search. Their last row says so.
input: |-
  (?x) \Atitle:\ .*(?:Ready|Working|Thinking|Waiting|Action\ Required)$
  (?! [\s\S]* ^\ \ (?:reverse-i-search|Browsing\ transcript|.*\besc\ (?:back|cancel|close)) .*\Z ) [\s\S]*
  (?: ─\n | \n\n (?!›\ \d+\.\ ) ) (?: [›»]\ ? | (?=!) ) (?P<draft> .* (?:\n(?:\ \ .*)?)* )
  (?: \n─+ (?:\n\ \ .*){0,4} | \n (?:\n\ \ .*){1,2} ) \Z
placeholder: '\AAsk Codex to do anything\Z'
limit-error: '(?i)usage limit|quota exceeded|out of credits|spend cap|rate limit|429 Too Many Requests'
login-error: '(?i)401 Unauthorized|Missing environment variable|not logged in|(?:log|sign) in again'
