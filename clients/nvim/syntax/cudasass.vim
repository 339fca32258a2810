" NVIDIA machine code beside source lines, as :Warpgauge sass shows it.
if exists('b:current_syntax')
  finish
endif

syntax match cudasassNumber /\<\%(0x\x\+\|\d\+\%(\.\d\+\)\?\)\>/
syntax match cudasassOpcode /\<\u[A-Z0-9]\+\%(\.\w\+\)*\>/
syntax match cudasassRegister /\<\%(U\?R\%(\d\+\|Z\)\|U\?P[0-7T]\)\>/
syntax match cudasassLocal /\<\%(STL\|LDL\)\%(\.\w\+\)*\>/
syntax match cudasassComment +//.*$\|/\*.\{-}\*/+

highlight default link cudasassNumber Number
highlight default link cudasassOpcode Statement
highlight default link cudasassRegister Identifier
highlight default link cudasassLocal WarningMsg
highlight default link cudasassComment Comment

let b:current_syntax = 'cudasass'
