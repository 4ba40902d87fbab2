declare fastcc [5 x double] @five()

define fastcc [5 x double] @relay() {
  %all = call fastcc [5 x double] @five()
  %third = extractvalue [5 x double] %all, 2
  %scaled = fmul double %third, 10.0
  %changed = insertvalue [5 x double] %all, double %scaled, 2
  ret [5 x double] %changed
}
