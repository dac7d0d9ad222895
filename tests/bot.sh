# A scripted seat. A test redefines any of the on_* functions in $SCRATCH/behaviour.sh.
prompt=$(cat)
echo "$TEAMD_SEAT $TEAMD_TURN ${TEAMD_ITEM:--}" >>"$SCRATCH/turns"
printf '%s\n' "$prompt" >"$SCRATCH/prompt-$TEAMD_TURN-${TEAMD_ITEM:-none}"

commit() { echo "$2" >"$1" && git add -A && git commit -qm "Write $1"; }
build_item() { teamctl ack --eta 5 && commit "item-$TEAMD_ITEM.txt" "by $TEAMD_SEAT" && teamctl done --summary "Built $TEAMD_ITEM"; }
mark() { touch "$SCRATCH/$1"; }
await() { until [ -e "$SCRATCH/$1" ]; do [ -d "$SCRATCH" ] || exit 1; sleep 0.05; done; }
first_time() { [ ! -e "$SCRATCH/$1" ] && mark "$1"; }

on_build() { build_item; }
on_fix() { teamctl block --reason "no fix was scripted"; }
on_test() { teamctl review accept; }
on_review() { teamctl review accept; }
on_docs() { teamctl done --no-change; }
on_message() { :; }

. "$SCRATCH/behaviour.sh"
"on_$TEAMD_TURN"
