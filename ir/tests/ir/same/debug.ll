define void @_Z1fv() !dbg !3 {
  call void @g(), !dbg !7
  call void @g(), !dbg !DILocation(line: 9, scope: !3)
  ret void, !dbg !70
}

declare !dbg !9 void @g()

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "hand (line: 1)", emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "f.cc", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", linkageName: "_Z1fv", scope: !1, file: !1, line: 3, type: !4, scopeLine: 4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DIFile(filename: "table.def", directory: "")
!6 = !DILexicalBlockFile(scope: !3, file: !5, discriminator: 0)
!7 = !DILocation(line: 12, column: 5, scope: !6)
!8 = distinct !DILexicalBlock(scope: !3, line: 6)
!70 = !DILocation(line: 7, column: 1, scope: !8)
!9 = !DISubprogram(name: "g", file: !1, line: 1, type: !4, spFlags: 0)
