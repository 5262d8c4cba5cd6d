; Installs for the current user, with no administrator rights.
; build/installers/nsis.py defines the names in capitals and the macros RemoveFiles and ForEachSuffix.

; A 64-bit installer also runs under a Wine that has no 32-bit half. Not every NSIS can make one.
!if /FileExists "${NSISDIR}/Stubs/lzma-amd64-unicode"
  Target amd64-unicode
!else
  Unicode true
!endif
SetCompressor ${COMPRESSOR}
RequestExecutionLevel user
ManifestDPIAware true

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include "${GENERATED}"

!define WINDOW "$INSTDIR\lbnet-gui.exe"
!define UNINSTALLER "$INSTDIR\uninstall.exe"
!define CLASSES "Software\Classes"
!define PICTURE_TYPE "LBNetUpscaler.Picture"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\${NAME}"
!define SHORTCUT "$SMPROGRAMS\${TITLE}.lnk"
!define PROMPT_SHORTCUT "$SMPROGRAMS\LBNet command prompt.lnk"

Name "${TITLE}"
OutFile "${INSTALLER}"
InstallDir "$LOCALAPPDATA\Programs\${TITLE}"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
BrandingText "${TITLE} ${VERSION}"

VIProductVersion "${VERSION_NUMBERS}"
VIAddVersionKey ProductName "${TITLE}"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "${TITLE} Setup"
VIAddVersionKey LegalCopyright "${COPYRIGHT}"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "${TITLE} will be removed. Your models, runs and settings stay."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows does not let the file of a running program be opened for writing.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $1 "${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $1
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "${TITLE} is running. Close it, then retry." /SD IDCANCEL IDCANCEL`
      Abort "${TITLE} is running, so nothing was changed."
    ${EndIf}
  ${Loop}
!macroend

!macro WaitUntilBothClosed FOLDER
  !insertmacro WaitUntilClosed "${FOLDER}\lbnet-gui.exe"
  !insertmacro WaitUntilClosed "${FOLDER}\lbnet.exe"
!macroend

; This adds to the "Open with" menu and leaves the default program as it is.
!macro OfferFor SUFFIX
  WriteRegStr HKCU "${CLASSES}\${SUFFIX}\OpenWithProgids" "${PICTURE_TYPE}" ""
!macroend

!macro WithdrawFor SUFFIX
  DeleteRegValue HKCU "${CLASSES}\${SUFFIX}\OpenWithProgids" "${PICTURE_TYPE}"
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    MessageBox MB_ICONSTOP "${TITLE} needs Windows 10 or later." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

; Only the older version's own uninstaller knows which files were its own.
Function RemoveOlderVersion
  ReadRegStr $0 HKCU "${UNINSTALL_KEY}" InstallLocation
  ${If} $0 == ""
  ${OrIfNot} ${FileExists} "$0\uninstall.exe"
    Return
  ${EndIf}
  !insertmacro WaitUntilBothClosed $0
  DetailPrint "Removing the installed version"
  ClearErrors
  ExecWait '"$0\uninstall.exe" /S _?=$0'
  ${If} ${Errors}
    Abort "The installed version could not be removed."
  ${EndIf}
  Delete "$0\uninstall.exe"
  RMDir $0
FunctionEnd

Section
  Call RemoveOlderVersion
  SetOutPath $INSTDIR
  ; These come first, so that an installation that is cut short can be removed.
  ClearErrors
  WriteUninstaller "${UNINSTALLER}"
  ${If} ${Errors}
    Abort "Cannot write in $INSTDIR. Choose another folder."
  ${EndIf}
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${TITLE}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${WINDOW}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"${UNINSTALLER}"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1

  File /r "${BUNDLE}\*"
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize $0

  SetOutPath $PROFILE ; where the shortcuts start
  CreateShortcut "${SHORTCUT}" "${WINDOW}"
  CreateShortcut "${PROMPT_SHORTCUT}" "$SYSDIR\cmd.exe" '/k set "PATH=$INSTDIR;%PATH%"'

  WriteRegStr HKCU "${CLASSES}\${PICTURE_TYPE}" "" "Picture"
  WriteRegStr HKCU "${CLASSES}\${PICTURE_TYPE}\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "${CLASSES}\${PICTURE_TYPE}\shell\open\command" "" '"${WINDOW}" "%1"'
  !insertmacro ForEachSuffix OfferFor
  ${RefreshShellIcons}
SectionEnd

Section Uninstall
  !insertmacro WaitUntilBothClosed $INSTDIR
  !insertmacro ForEachSuffix WithdrawFor
  DeleteRegKey HKCU "${CLASSES}\${PICTURE_TYPE}"
  Delete "${SHORTCUT}"
  Delete "${PROMPT_SHORTCUT}"
  !insertmacro RemoveFiles
  Delete "${UNINSTALLER}"
  RMDir $INSTDIR
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  ${RefreshShellIcons}
SectionEnd
