# Any program that reads lines. It is idle when its last line is a prompt.
input: '^[❯›>](?: (?P<draft>.*))?\Z'
