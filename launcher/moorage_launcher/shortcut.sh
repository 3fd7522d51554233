# What a stub can settle in bash alone: a choice that the launcher has made before, and the start
# of a binary. In any doubt it changes nothing, and the launcher does the work.

# Arguments: the app's folder, the command, and the caller's first argument.
# It may change _moorage_build, and set _moorage_choice, _moorage_binary and _moorage_first.
_moorage_shortcut() {
    local PWD OLDPWD app=$1 command=$2 first=$3 manifest=$_moorage_rest plus= pins= nearest=
    _moorage_first=1
    case $first in
        +*) plus=$first ;;
        *) _moorage_read_pins || return ;;
    esac
    if [[ $plus$nearest${MOORAGE_VERSION-} ]]; then
        _moorage_recall || return
    fi
    shopt -s execfail
    if [[ $manifest == *$'\n'"command:$command binary"$'\n'*"complete yes" ]]; then
        _moorage_nothing_is_due && _moorage_hold_binary
    fi
}

_moorage_read_pins() {
    local folder text
    cd -P . || return
    folder=${PWD%/}
    while :; do
        if [[ -e $folder/.moorage.toml ]]; then
            # read succeeds only if it stops early, at a NUL or at the limit.
            [[ -f $folder/.moorage.toml && -r $folder/.moorage.toml ]] || return
            IFS= read -rd '' -n 8192 text <"$folder/.moorage.toml" && return 1
            pins+=$folder$'\n'${#text}$'\n'$text nearest=${nearest:-$folder/}
        fi
        [[ $folder == */* ]] || return 0
        folder=${folder%/*}
    done
}

# shortcuts.py writes these files, and says what they hold.
_moorage_recall() {
    local key=$plus=${MOORAGE_VERSION-}=$nearest build reason record builds_stamp
    local unless lock_stamp lock facts
    {
        read -r build reason record builds_stamp lock_stamp && read -r unless &&
            IFS= read -r lock && IFS= read -rd '' facts
    } <"$app/shortcuts/${key//\//%}" || return
    [[ $facts == "$_moorage_build"$'\n'"$key"$'\n'"$pins" && -e $app/$record ]] || return
    [[ ! $first || " $unless " != *" $first "* ]] || return
    _moorage_is_as_at "$app/versions" "$builds_stamp" || return
    [[ ! $lock ]] || _moorage_is_as_at "$lock" "$lock_stamp" || return
    manifest=
    read -rd '' manifest <"$app/versions/$build/manifest"
    [[ $manifest ]] || return
    _moorage_build=$build _moorage_choice="$build $reason" _moorage_first=$((${#plus} ? 2 : 1))
}

# An absent file has the stamp `absent`, which does not exist either.
_moorage_is_as_at() {
    [[ ! $1 -nt $app/shortcuts/$2 && ! $1 -ot $app/shortcuts/$2 ]]
}

# Nothing to tell, and no check for updates to start. notices.py does both.
_moorage_nothing_is_due() {
    local due=0
    [[ ! -e $app/yanked/${_moorage_build%-*} ]] || return
    [[ ! (-e $app/news && -t 0 && -t 1) ]] || return
    case ${MOORAGE_UPDATES-}:${CI-} in off:* | :true | :1) return 0 ;; esac
    [[ -O $app && -w $app/next-check && -e ${app%/*}/moorage/current ]] || return 0
    read -r due <"$app/next-check"
    # The process's own folder is dated now. Past 40 days, a wrong clock planned the check.
    [[ -e /proc/$$ && $app/next-check -nt /proc/$$ && $due != *[!0-9]* ]] &&
        ((${due:-0} - ${EPOCHSECONDS:-$due} < 40 * 86400))
}

_moorage_hold_binary() {
    local build=$app/versions/$_moorage_build
    # 23 is the lease's number. If it is open, it may be an earlier lease that has to be closed.
    [[ -s $build/bin/$command && -x $build/bin/$command && ! -e /dev/fd/23 ]] || return
    command exec 23<"$build/lease" || return
    # Prune uncommits under the exclusive lock, so what is committed now will stay.
    if /usr/bin/flock -s 23 && [[ -e $build/manifest ]]; then
        _moorage_binary=$build/bin/$command
    else
        exec 23<&-
    fi
}
