# Runs in place of a program, whose path and arguments it is given; see preload.c.
# In a step of the build (WARPGAUGE_STEP is set), a compile is recorded and skipped. Elsewhere it is a probe.
program=$1 name=${1##*/} records=$WARPGAUGE_RECORDS gpu_number=${WARPGAUGE_GPU%.*}${WARPGAUGE_GPU#*.}
shift

real() {
    unset WARPGAUGE_PROGRAMS
    exec "$program" "$@"
}

is_in_scratch() {
    [ -z "$WARPGAUGE_UNCONFINED" ] || set -- "$(realpath -m -- "$1")"
    case $1 in "$WARPGAUGE_SCRATCH"/*) ;; /*) return 1 ;; esac
}

# A file for each call, whose time tells the order. Options files are read now, as they may not last.
record() {
    before=
    for word in "$PWD" "NVCC_PREPEND_FLAGS=$NVCC_PREPEND_FLAGS" "NVCC_APPEND_FLAGS=$NVCC_APPEND_FLAGS" \
        "CPATH=$CPATH" "CPLUS_INCLUDE_PATH=$CPLUS_INCLUDE_PATH" "$program" "$@"; do
        case $before:$word in
            *:--options-file | *:-optf) file= ;;
            --options-file:* | -optf:*) file=$word ;;
            *:--options-file=* | *:-optf=*) file=${word#*=} ;;
            *:@*) file=${word#@} ;;
            *) file=; printf '%s\0' "$word" ;;
        esac
        [ -z "$file" ] || (IFS=,; printf '\1'; cat -- $file || printf '\2'; printf '\0')
        before=${word%%:*}
    done > "$records/$kind-$$"
}

nvidia_smi() {
    fields= header=yes row=
    for word; do
        case $word in
            -L | --list-gpus) echo "GPU 0: $WARPGAUGE_GPU_NAME (UUID: GPU-0)"; return ;;
            --query-gpu=*) fields=${word#*=} ;;
            *noheader*) header= ;;
            *compute_cap*) fields=$word ;;
        esac
    done
    [ -n "$fields" ] || { echo "$WARPGAUGE_GPU_NAME"; return; }
    [ -z "$header" ] || echo "$fields" | sed 's/,/, /g'
    for field in $(echo "$fields" | tr , ' '); do
        case $field in
            compute_cap) value=$WARPGAUGE_GPU ;;
            name | gpu_name) value=$WARPGAUGE_GPU_NAME ;;
            count) value=1 ;;
            index) value=0 ;;
            *) value="[N/A]" ;;
        esac
        row="${row:+$row, }$value"
    done
    echo "$row"
}

case $name in
    nvidia-smi) : > "$records/gpu"; nvidia_smi "$@"; exit ;;
    __nvcc_device_query) : > "$records/gpu"; printf %s "$gpu_number"; exit ;;
    git)
        case "$WARPGAUGE_STEP $* " in
            *" submodule update "* | *" submodule init "* | *" submodule sync "*) : > "$records/submodules"; exit ;;
            "python "*"clone "* | "python "*"fetch "* | "python "*"pull "*) : > "$records/download"; exit ;;
        esac
        real "$@" ;;
    cp | mv | rm | ln | install)
        # Without a sandbox, a step must still not put its empty outputs among the user's files.
        [ -z "$WARPGAUGE_UNCONFINED" ] || for word; do
            case $word in -*) continue ;; esac
            is_in_scratch "$word" && outside= || outside=yes
            [ -z "$outside" ] || case $name in rm | mv) exit ;; esac
        done
        [ -z "$outside" ] || exit
        real "$@" ;;
    nm | objdump | readelf) printf %s "$name" > "$records/ran--$$"; real "$@" ;;
    strip | objcopy | cuobjdump | nvdisasm | rsync | scp | ssh | sudo | docker | srun | sbatch) exit ;;
esac

output= before= sources= inputs= links=yes is_probe= asks_for_gpu= is_cuda= has_objects= source= kind=call
case $name in nvcc*) is_cuda=yes ;; esac
for word; do
    case $before:$word in
        -o:* | --output-file:*) output=$word ;;
        *:-o=* | *:--output-file=*) output=${word#*=} ;;
        -MF:*) [ -z "$WARPGAUGE_STEP" ] || ! is_in_scratch "$word" || true > "$word" ;;
        *:-c | *:-dc | *:--compile | *:--device-c | *:-M | *:-MM) links= ;;
        *:- | *:/dev/null | *:-E | *:--version | *:-dryrun | *:--dryrun) is_probe=yes ;;
        *:--cuda-gpu-arch=* | *:--offload-arch=sm*) is_cuda=yes ;;
        *:@* | *:--options-file* | *:-optf*) inputs=yes ;;
        *:-*) ;;
        *.cu | *.c | *.cc | *.cpp | *.cxx | *.cuh)
            inputs=yes sources="$sources${word##*/}/" source=$word
            case $word in "$TMPDIR"/* | conftest.* | */conftest.*) is_probe=yes ;; esac
            [ -n "$WARPGAUGE_STEP" ] && [ -z "$is_probe" ] ||
                ! grep -qs 'cudaGetDeviceProperties\|cudaDeviceGetAttribute' -- "$word" || asks_for_gpu=yes ;;
        *.o | *.obj | *.a | *.ptx | *.cubin) inputs=yes has_objects=yes ;;
    esac
    before=${word%%:*}
done

if [ -z "$WARPGAUGE_STEP" ] || [ -z "$inputs" ] || [ -n "$is_probe" ]; then
    [ -z "$asks_for_gpu" ] || set -- -include "${WARPGAUGE_PROGRAMS%/*}/gpu.h" "$@"
    [ -z "$is_cuda" ] || for word; do
        shift
        case $word in native | -arch=native | --gpu-architecture=native) word=${word%native}sm_$gpu_number ;; esac
        set -- "$@" "$word"
    done
    real "$@"
fi
[ -n "$is_cuda" ] || [ -z "$WARPGAUGE_BUILDS_TOOLS" ] || real "$@"
# A step may compile a small file just to see whether that works. It then hides the errors, or tests the status.
is_tried() {
    [ -n "$source" ] && [ -z "$has_objects$WARPGAUGE_UNDER_NINJA" ] || return
    [ ! /proc/self/fd/2 -ef /dev/null ] || return 0
    [ /proc/self/fd/2 -ef "$WARPGAUGE_OUTPUT" ] && ! grep -qaP '\bif |\|\|(?! *exit)' /proc/$PPID/cmdline && return 1
    [ -f "$source" ] && [ "$(wc -c < "$source")" -lt 2000 ]
}
if is_tried; then
    (unset WARPGAUGE_STEP; exec sh "$WARPGAUGE_PROGRAMS" "$program" "$@")
    status=$?
    [ $status = 0 ] || kind=failed
    [ -z "$is_cuda" ] || record "$@"
    exit $status
fi
[ -z "$is_cuda" ] || record "$@"

# The output is a script that tells if the build runs it, since it then needed the real one.
write() {
    is_in_scratch "$1" || return
    printf '#!/bin/sh\n# warpgauge skipped this\nprintf %%s "${0##*/}" > "$WARPGAUGE_RECORDS/ran-%s-$$"\n' \
        "${is_cuda:+cuda}" > "$1"
    [ -z "$links" ] || chmod +x -- "$1"
}
case " $* " in *" -M "* | *" -MM "*) [ -z "$output" ] || ! is_in_scratch "$output" || true > "$output"; exit 0 ;; esac
if [ -n "$output$links" ]; then
    write "${output:-a.out}"
else
    IFS=/
    for source in $sources; do write "${source%.*}.o"; done
fi
exit 0
