@echo off
rem Measure Moorage beside `uv tool`. Of the benchmarks, only this one is made for Windows.
rem   scripts\bench peers
setlocal
call "%~dp0venv.cmd" || exit /b 1
set PYTHONUTF8=1
set PYTHONDONTWRITEBYTECODE=
set "PYTHONPATH=%~dp0..\tests;%~dp0."
"%~dp0..\.venv-windows\Scripts\python.exe" -m benchmarks %*
exit /b %ERRORLEVEL%
