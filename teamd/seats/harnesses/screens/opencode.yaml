# OpenCode draws its input box, and each dialog that replaces it, behind a bar (┃). The last bar on the
# screen is therefore the present, and `[^┃]*\Z` anchors to it. Past 120 columns a sidebar shares the rows,
# 70 or more spaces from the bar.
#
# There is no `error` or `limit`: without colour, an error looks like a prompt. The plugin reports both.

setup:
  - '^ *┃  .*(?P<detail>No provider selected)[^┃]*\Z'
  # Only on the start screen, which shows no conversation and ends with the version.
  - '\Atitle: OpenCode\n(?![\s\S]*▣)[\s\S]*?(?P<detail>Connect a provider) +esc\b[\s\S]* \d+\.\d+\.\d+\b'

dialog:
  - |-
    (?x) ^[ ]+┃[ ]+△[ ]Permission[ ]required .*\n
    (?: [ ]+┃[ ]+\#[ ]Shell[ ]command .*\n [ ]+┃.*\n )?
    [ ]+┃[ ]+ (?P<detail> \S++ (?:[ ]\S++)*+ ) .*\n
    (?: [ ]+┃.*\n )*?
    [ ]+┃[ ]+Allow[ ]once .*\n (?: [ ]+┃.*\n ){0,3} [ ]+┃ (?: $ | [ ]{70} ) [^┃]*\Z
  # A question, or a later step of a permission.
  - |-
    (?x) ^[ ]+┃ .* (?: Allow[ ]once | enter[ ]confirm | esc[ ]dismiss ) .*\n
    (?: [ ]+┃.*\n ){0,3} [ ]+┃ (?: $ | [ ]{70} ) [^┃]*\Z
  # An offer that covers the box until it is dismissed.
  - '(?P<detail>(?:Free|Go) limit reached)\W{20,}esc\b'

retrying: '^ *┃  \S+ .*\n.*\n +(?:[⬝■]*+|\[⋯\]) *+(?P<detail>[^┃]*?)\s\[retrying\s[^┃]*\Z'

working: '^ *┃  \S+ .*\n.*\n +\S+ +esc (?:again to )?interrupt[^┃]*\Z'

# A menu floats over the box, and has `esc` at the end of its heading. While one is open there is no box.
input:
  # What is typed in shell mode would run, so even an empty box counts as a draft.
  - '^ *┃  (?P<draft>Shell)(?:$|  )[^┃]*\Z'
  - |-
    (?x) \A (?! [\s\S]* [ ]{10}esc(?:/enter)? (?: $ | [ ]{4} ) )
    (?> [\s\S]* ^ (?! [ ]*┃ (?: $ | [ ]{2} ) ) .*\n (?= [ ]*┃ (?: $ | [ ]{2} ) ) )
    (?: [ ]*┃ (?: [ ]{70}.* )? \n )++
    (?: [ ]*┃[ ]++ (?P<draft> (?: .*\n[ ]*┃ )*? .* ) \n (?: [ ]*┃ (?: [ ]{70}.* )? \n )++ )?
    [ ]*┃[ ]{2} \S.*[ ]·[ ] [^┃]*\Z

placeholder: '\AAsk anything… "[^"]*"\Z'

limit-error: '(?i)(?:usage|rate).limit|quota|too many requests|free usage exceeded'
login-error: '(?i)ProviderAuthError|api key|unauthorized|authentication|token refresh failed|opencode auth login'
