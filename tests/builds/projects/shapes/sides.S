#define SIDES 4
	.section .rodata
	.balign 4
	.globl sides
	.type sides, %object
	.size sides, 4
sides:	.long SIDES
	.section .note.GNU-stack, "", %progbits
