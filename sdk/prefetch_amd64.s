#include "textflag.h"

// func prefetch(set *cacheSet)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       set+0(FP), AX
	PREFETCHT0 (AX)
	RET
