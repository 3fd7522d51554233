@echo off
rem Break each command at each of its changes of a file, in each of three ways.
rem   scripts\faults [SCENARIO[:FAULT] ...]
setlocal
call "%~dp0venv.cmd" || exit /b 1
set PYTHONUTF8=1
set PYTHONDONTWRITEBYTECODE=
set "PYTHONPATH=%~dp0..\tests;%~dp0."
"%~dp0..\.venv-windows\Scripts\python.exe" -m proofs.faults %*
exit /b %ERRORLEVEL%
