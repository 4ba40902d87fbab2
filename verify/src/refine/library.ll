; What the C standard and the LangRef say of some callees, whatever a module declares of them.

declare i64 @strlen(ptr dereferenceable(1) captures(none) readonly) #0
declare i32 @strcmp(ptr dereferenceable(1) captures(none) readonly, ptr dereferenceable(1) captures(none) readonly) #0
declare i32 @strncmp(ptr captures(none) readonly, ptr captures(none) readonly, i64) #0
declare i64 @strspn(ptr dereferenceable(1) captures(none) readonly, ptr dereferenceable(1) captures(none) readonly) #0
declare i64 @strcspn(ptr dereferenceable(1) captures(none) readonly, ptr dereferenceable(1) captures(none) readonly) #0
declare ptr @strchr(ptr dereferenceable(1) captures(ret: address, provenance) readonly, i32) #0
declare ptr @strrchr(ptr dereferenceable(1) captures(ret: address, provenance) readonly, i32) #0
declare ptr @strstr(ptr dereferenceable(1) captures(ret: address, provenance) readonly, ptr dereferenceable(1) captures(none) readonly) #0
declare ptr @strpbrk(ptr dereferenceable(1) captures(ret: address, provenance) readonly, ptr dereferenceable(1) captures(none) readonly) #0
declare ptr @memchr(ptr captures(ret: address, provenance) readonly, i32, i64) #0
declare i32 @memcmp(ptr captures(none) readonly, ptr captures(none) readonly, i64) #0
declare i32 @bcmp(ptr captures(none) readonly, ptr captures(none) readonly, i64) #0

declare ptr @strcpy(ptr noalias returned writeonly dereferenceable(1), ptr noalias dereferenceable(1) captures(none) readonly) #1
declare ptr @stpcpy(ptr noalias writeonly dereferenceable(1), ptr noalias dereferenceable(1) captures(none) readonly) #1
declare ptr @strcat(ptr noalias returned dereferenceable(1), ptr noalias dereferenceable(1) captures(none) readonly) #1
declare ptr @strncpy(ptr noalias returned writeonly, ptr noalias captures(none) readonly, i64) #1

declare noundef i32 @printf(ptr dereferenceable(1) captures(none) readonly, ...) #2
declare noundef i32 @fprintf(ptr noundef captures(none), ptr dereferenceable(1) captures(none) readonly, ...) #2
declare noundef i32 @sprintf(ptr noalias dereferenceable(1) captures(none) writeonly, ptr dereferenceable(1) captures(none) readonly, ...) #2
declare noundef i32 @snprintf(ptr noalias noundef captures(none) writeonly, i64 noundef, ptr dereferenceable(1) captures(none) readonly, ...) #2
declare noundef i32 @puts(ptr dereferenceable(1) captures(none) readonly) #2
declare noundef i32 @putchar(i32 noundef) #2
declare noundef i32 @fputs(ptr dereferenceable(1) captures(none) readonly, ptr noundef captures(none)) #2
declare noundef i32 @fputc(i32 noundef, ptr noundef captures(none)) #2
declare noundef i64 @fwrite(ptr noundef captures(none) readonly, i64 noundef, i64 noundef, ptr noundef captures(none)) #2

declare noalias noundef ptr @malloc(i64 noundef) allocsize(0) allockind("alloc,uninitialized") #3
declare noalias noundef ptr @calloc(i64 noundef, i64 noundef) allocsize(0, 1) allockind("alloc,zeroed") #3
declare noalias noundef ptr @realloc(ptr allocptr noundef captures(none), i64 noundef) allocsize(1) allockind("realloc") #4
declare void @free(ptr allocptr noundef captures(none)) allockind("free") #4

declare void @llvm.sideeffect() nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.trap() noreturn nounwind memory(inaccessiblemem: write)
declare void @llvm.ubsantrap(i8) noreturn nounwind memory(inaccessiblemem: write)

attributes #0 = { nocallback nofree nosync nounwind willreturn memory(argmem: read) }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nofree nounwind }
attributes #3 = { nofree nounwind willreturn memory(inaccessiblemem: readwrite) }
attributes #4 = { nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite) }
