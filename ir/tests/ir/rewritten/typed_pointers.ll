target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"

%node = type { %node*, i128, i32 (%node*, ...)* }

@text = constant [3 x i8] c"hi\00"
@list = global [2 x i8*] [i8* getelementptr inbounds ([3 x i8], [3 x i8]* @text, i32 0, i32 0), i8* bitcast (void ()* @old to i8*)]

declare void @old() argmemonly readonly
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare i32 @personality(...)

define i128 @f(%node* nocapture readonly %n, i8 addrspace(256)* %far) personality i8* bitcast (i32 (...)* @personality to i8*) {
  br label %first
second:
  %wide = getelementptr inbounds %node, %node* %again, i64 0, i32 1
  %value = load i128, i128* %wide
  call void bitcast (void ()* @old to void (i8*)*)(i8* %bytes)
  ret i128 %value
first:
  %bytes = bitcast %node* %n to i8*
  call void @llvm.dbg.value(metadata i8* %bytes, metadata !{}, metadata !DIExpression())
    #dbg_value(i8* %bytes, !{}, !DIExpression(DW_OP_deref), !{})
  %again = bitcast i8* %bytes to %node*
  br label %second
dead:
  %itself = bitcast i8* %itself to i8*
  br label %dead
}
