//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"

// LOOK_UP replaces 16 bytes of codes with the sum of their two nibbles' entries.
#define LOOK_UP(codes, low, high) \
	VUSHR $4, codes.B16, V8.B16; VAND V29.B16, codes.B16, codes.B16; \
	VTBL V8.B16, [high.B16], V8.B16; VTBL codes.B16, [low.B16], codes.B16; VADD V8.B16, codes.B16, codes.B16

// ESTIMATE turns the sums of 16 rows, in two registers, into their scores in the four from V(scores) on.
#define ESTIMATE(first, second, scores) \
	VUXTL first.H4, V8.S4; VUXTL2 first.H8, V9.S4; VUXTL second.H4, V10.S4; VUXTL2 second.H8, V11.S4; \
	FOUR_OF(SCVTF4, 8, 8); FOUR_BY(FMUL4, 26, 8, 8); FOUR_BY(FADD4, 27, 8, 8); \
	VLD1.P 64(R1), [V12.S4, V13.S4, V14.S4, V15.S4]; VLD1.P 64(R5), [V20.S4, V21.S4, V22.S4, V23.S4]; \
	FOUR(FMLA4, 8, 12, 20); FOUR_BY(FADD4, 28, 20, scores)

// func scanNEON(codes []byte, scales []float32, query *ScanQuery)
TEXT ·scanNEON(SB), NOSPLIT, $0-56
	MOVD codes_base+0(FP), R0
	MOVD scales_base+24(FP), R1
	MOVD scales_len+32(FP), R2
	MOVD query+48(FP), R3
	MOVD ScanQuery_Bias(R3), R5
	MOVD ScanQuery_Scores(R3), R6
	MOVD ScanQuery_Masks(R3), R7
	SPLAT(ScanQuery_Step(R3), V26)
	SPLAT(ScanQuery_Offset(R3), V27)
	SPLAT(ScanQuery_Base(R3), V28)
	SPLAT(ScanQuery_Limit(R3), V31)
	VMOVI $15, V29.B16
	MASK_WEIGHTS
block:
	LDP ScanQuery_Tables(R3), (R8, R9)
	ZERO_FOUR(16)
step:
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(R8), [V4.B16, V5.B16, V6.B16, V7.B16]
	LOOK_UP(V0, V4, V5); LOOK_UP(V1, V4, V5); LOOK_UP(V2, V6, V7); LOOK_UP(V3, V6, V7)
	VADD    V2.B16, V0.B16, V0.B16
	VADD    V3.B16, V1.B16, V1.B16
	VUADDW  V0.B8, V16.H8, V16.H8
	VUADDW2 V0.B16, V17.H8, V17.H8
	VUADDW  V1.B8, V18.H8, V18.H8
	VUADDW2 V1.B16, V19.H8, V19.H8
	SUBS    $64, R9
	BGT     step

	// Every fourth sum belongs to the next row.
	VUZP1 V17.H8, V16.H8, V0.H8
	VUZP1 V19.H8, V18.H8, V1.H8
	VUZP2 V17.H8, V16.H8, V2.H8
	VUZP2 V19.H8, V18.H8, V3.H8
	VUZP1 V1.H8, V0.H8, V16.H8
	VUZP1 V3.H8, V2.H8, V17.H8
	VUZP2 V1.H8, V0.H8, V18.H8
	VUZP2 V3.H8, V2.H8, V19.H8
	ESTIMATE(V16, V17, 0)
	ESTIMATE(V18, V19, 4)
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R6)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R6)
	MASK32
	MOVW.P R14, 4(R7)
	SUBS   $32, R2
	BGT    block
	RET

// func maxGroupSumNEON(x []float32) float32
TEXT ·maxGroupSumNEON(SB), NOSPLIT, $0-28
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R2
	ZERO(16)
loop:
	VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]
	FOUR_OF(FABS4, 0, 0)
	FADDP4(1, 0, 0); FADDP4(3, 2, 2); FADDP4(2, 0, 0); FMAX4(0, 16, 16)
	SUBS $16, R2
	BGT  loop
	FMAXV4(16, 16)
	FMOVS F16, ret+24(FP)
	RET

// func signTablesNEON(tables []byte, x []float32, scale, middle float32)
TEXT ·signTablesNEON(SB), NOSPLIT, $0-56
	MOVD tables_base+0(FP), R0
	MOVD x_base+24(FP), R1
	MOVD x_len+32(FP), R2
	SPLAT(scale+48(FP), V28)
	SPLAT(middle+52(FP), V29)
	MOVD  $0x3f800000bf800000, R15
	VDUP  R15, V30.D2              // −1, 1, −1, 1: the signs of a nibble's lowest bit
	VZIP1 V30.S4, V30.S4, V31.S4   // −1, −1, 1, 1: those of the next
loop:
	VLD4R.P 16(R1), [V0.S4, V1.S4, V2.S4, V3.S4]
	FOUR_BY(FMUL4, 28, 0, 0)
	VMOV V29.B16, V4.B16
	FMLA4(30, 0, 4); FMLA4(31, 1, 4)
	FSUB4(2, 4, 5); FADD4(2, 4, 6)
	FSUB4(3, 5, 8); FSUB4(3, 6, 9); FADD4(3, 5, 10); FADD4(3, 6, 11)
	FOUR_OF(FCVTNS4, 8, 8)
	SQXTN(8, 4); SQXTN_HIGH(9, 4); SQXTN(10, 5); SQXTN_HIGH(11, 5); SQXTUN(4, 0); SQXTUN_HIGH(5, 0)
	VST1.P [V0.B16], 16(R0)
	SUBS $4, R2
	BGT  loop
	RET

// func fieldDotNEON(code []byte, width int, q []int16) int32
TEXT ·fieldDotNEON(SB), NOSPLIT, $0-60
	MOVD code_base+0(FP), R0
	MOVD code_len+8(FP), R2
	MOVD width+24(FP), R3
	MOVD q_base+32(FP), R1
	MOVD $1, R4
	LSL  R3, R4
	SUB  $1, R4
	VDUP R4, V30.B16 // one field's bits
	NEG  R3, R4
	VDUP R4, V31.B16 // the shift to the next field
	ZERO_FOUR(16)
group:
	VLD1.P 16(R0), [V0.B16]
	MOVD   $8, R4
field:
	VAND   V30.B16, V0.B16, V1.B16
	USHL(31, 0, 0)
	VUXTL  V1.B8, V2.H8
	VUXTL2 V1.B16, V3.H8
	VLD1.P 32(R1), [V4.H8, V5.H8]
	SMLAL(4, 2, 16); SMLAL_HIGH(4, 2, 17); SMLAL(5, 3, 18); SMLAL_HIGH(5, 3, 19)
	SUBS R3, R4
	BGT  field
	SUBS $16, R2
	BGT  group
	VADD  V17.S4, V16.S4, V16.S4
	VADD  V19.S4, V18.S4, V18.S4
	VADD  V18.S4, V16.S4, V16.S4
	VADDV V16.S4, V16
	VMOV  V16.S[0], R0
	MOVW  R0, ret+56(FP)
	RET
