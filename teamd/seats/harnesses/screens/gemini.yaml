# Gemini CLI. A dialog or a menu takes the place of the input box, so only warnings can follow its frame.
# Whatever the model or a tool prints is indented, so a rule or a frame in the first column is Gemini's own.
# "Waiting for authentication" is left unrecognised: it passes at every start with a Google login.

setup:
  - '^ ?│ +(?P<detail>Do you trust the (?:files in this folder|following folders)|How would you like to authenticate|Enter Gemini API Key|New Agents Discovered|Further action is required|Error: Account Suspended|Model "[^"\n]*" (?:was not found|is not available)|It seems like you don.t have access).*\n(?: ?│.*\n){0,60} ?╰─+╯(?:\n(?:⚠.*|   .*|Press Ctrl.*)?){0,20}\Z'
  # The footer in a folder that the user has distrusted, where no hook runs.
  - '^ workspace .* sandbox .*\n.*  (?P<detail>untrusted)(?:  .*)?\Z'

dialog:
  - '^│ \? (?P<detail>.*[^ │\n]) *│\n(?:│.*\n){0,200}╰─+╯(?:\n(?:⚠.*|   .*|Press Ctrl.*)?){0,20}\Z'
  # Any other frame with a choice or a way out in it, but for that of a limit.
  - '\A(?![\s\S]*^│ (?:Usage limit reached|We are currently experiencing high demand|.*\bspend(?:ing)? cap\b).*\n(?:│.*\n){0,30}╰─+╯(?:\n(?:⚠.*|   .*|Press Ctrl.*)?){0,20}\Z)[\s\S]*^ ?│(?!.*Waiting for auth)(?=.*(?:●|\b[Ee]sc\b)).*\n(?: ?│.*\n){0,60} ?╰─+╯(?:\n(?:⚠.*|   .*|Press Ctrl.*)?){0,20}\Z'
  # In many themes its `!` is grey, and an empty box would be taken for one that a prompt can be typed in.
  - '^ !   Type your (?P<detail>shell command)(?:\n[▀─]*(?:\n [^╭│╰\n].*){0,24})?\Z'

limit: '^│ (?P<detail>(?:Usage limit reached|We are currently experiencing high demand|.*\bspend(?:ing)? cap\b)[^│\n]*(?:│\n│ (?:We apologize|Access resets)[^│\n]*){0,2})│\n(?:│.*\n){0,30}╰─+╯(?:\n(?:⚠.*|   .*|Press Ctrl.*)?){0,20}\Z'

# In a narrow pane, the hint about shortcuts is drawn over the start of the line.
retrying: '^(?: [⠀-⣿] |\? for shortcuts).*?(?P<detail>Cooling down[^(\n]*|Trying to reach[^(\n]*|\(Attempt \d+/\d+\)|we.re still on it).*\n(?: .*\n)?─+\n(?:(?:[ ▄▀─].*)?\n){0,60} .*\Z'

working:
  # The raised hand without a dialog is a command that has been silent for a while.
  - '\Atitle: [✦⏲✋][\s\S]*^(?:─+$| [⠀-⣿] )'
  # Commands of its own, such as /compress, leave the title at "Ready".
  - '^ *[⠀-⣿] (?:Compressing chat history|Resuming session).*\n(?:(?:[ ▄▀─].*)?\n){0,16} .*\Z'

error: '^✕ (?P<detail>\[API Error: .*(?:\n  .*){0,40})\n{1,3}(?:ℹ This request failed.*\n(?:  .*\n)?\n{0,2})?(?: .*\n){0,2}─+\n(?:(?:[ ▄▀─].*)?\n){0,60} .*\Z'

# The rule and the mode, or the minimal view's hint; the box; and then any completions and the footer.
input: '^(?:─+\n(?: .*\n){1,3}| +press tab twice for more\n)[▄─]*\n (?:[>*] |(?=!|\(r:\)))(?P<draft>.*(?:\n{1,20}   .*){0,60})(?:\n[▀─]*(?:\n [^╭│╰\n].*){0,24})?\Z'
placeholder: '\AType your message or @path/to/file\Z'

limit-error: '(?i)\b429\b|RESOURCE_EXHAUSTED|quota|rate limit|usage limit|spend(?:ing)? cap|exhausted your capacity'
login-error: '(?i)API key not valid|API key expired|API_KEY_INVALID|UNAUTHENTICATED|invalid_grant|default credentials|set an Auth method|must specify the GEMINI_API_KEY|Invalid auth method|Manual authorization is required'
