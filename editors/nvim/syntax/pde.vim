if exists('b:current_syntax')
  finish
endif

" A keyword counts only at the start of a line, and a function only where it is called: both are good names too.
syntax match pdeStatement /\v^\s*\zs(const|time|space|parameter|field|unknown|let|table|shape|domain|coordinates|equation|initial|boundary|interface|condition|observe|ansatz|guess|exact|reference|output|eigenvalue|minimize|maximize|constraint|network|train)>%(\s*\=)@!/
syntax match pdeFunction /\v<(sin|cos|tan|asin|acos|atan|sinh|cosh|tanh|sech|exp|log|sqrt|abs|sign|erf|erfc|atan2|min|max|mod|diff|gamma|besselj|bessely|besseli|besselk|grad|div|curl|laplacian|dn|norm|transpose|trace|hoop|real|imag|conj|random_fourier|cross|dot|sum|integral|mean|maximum|minimum|delta|product|net|exact|interval|rectangle|cuboid|disk|ball|ellipse|cylinder|polygon|stl)\ze\s*\(/
syntax match pdeReserved /\v<(in|on|where|between|from|and|or|not|if|rest|box)>/
syntax match pdeConstant /\v<(pi|n|im|inf|identity)>|π/
syntax keyword pdeModifier periodic
syntax match pdeLabel /\v<\K\k*\ze\s*:/
syntax match pdeNumber /\v%(<\d[0-9_]*%(\.\.@![0-9_]*)?|\.@1<!\.\d[0-9_]*)%([eE][-+−]?\d[0-9_]*)?%(%(ms|s|min|m|h)>)?/
syntax match pdeString /"[^"]*"\=/
syntax match pdeComment /#.*/ contains=@Spell

highlight default link pdeStatement Statement
highlight default link pdeFunction Function
highlight default link pdeReserved Keyword
highlight default link pdeConstant Constant
highlight default link pdeModifier StorageClass
highlight default link pdeLabel Label
highlight default link pdeNumber Number
highlight default link pdeString String
highlight default link pdeComment Comment

let b:current_syntax = 'pde'
