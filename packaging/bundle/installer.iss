; For Inno Setup, once build.py has filled it in. It needs no administrator.
[Setup]
AppId=org.mil-viewer.viewer
AppName=MIL Viewer
AppVersion=$version
DefaultDirName={autopf}\MIL Viewer
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
LicenseFile=$folder\LICENSE
UninstallDisplayIcon={app}\MIL Viewer.exe
OutputDir=$out
OutputBaseFilename=mil-viewer-$version-setup
WizardStyle=modern

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "$folder\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\MIL Viewer"; Filename: "{app}\MIL Viewer.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\MILViewer.Slide"; ValueType: string; ValueData: "Whole-slide image"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\MILViewer.Slide\DefaultIcon"; ValueType: string; ValueData: "{app}\MIL Viewer.exe,0"
Root: HKA; Subkey: "Software\Classes\MILViewer.Slide\shell\open\command"; ValueType: string; ValueData: """{app}\MIL Viewer.exe"" view ""%1"""
$associations

[Run]
Filename: "{app}\MIL Viewer.exe"; Description: "Open MIL Viewer"; Flags: nowait postinstall skipifsilent
