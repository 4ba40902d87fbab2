// Overwrites registers that a callee may, among them the upper halves of v8 to v15 on AArch64.
void clobber(void) {
#ifdef __aarch64__
  __asm__ volatile(".irp n,8,9,10,11,12,13,14,15\n mov v\\n\\().d[1], xzr\n .endr");
  __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n mov x\\n, -1\n .endr");
#else
  __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pxor %xmm\\n, %xmm\\n\n .endr");
  __asm__ volatile(".irp r,ax,cx,dx,si,di,8,9,10,11\n mov $-1, %r\\r\n .endr");
#endif
}
